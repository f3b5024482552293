"""Runs untrusted programs in isolated children of warm interpreters. PROTOCOL.md describes the whole."""
