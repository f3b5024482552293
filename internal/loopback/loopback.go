// Package loopback tells the addresses that a server may use with no token.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether a host name or address can only mean this machine.
func Is(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}
