"""NLTK reads the VADER lexicon only from an archive, and conda-forge's package has it unpacked."""


def _pack_vader() -> None:
    import os
    import shutil
    import sys

    unpacked, own = os.path.join(sys.prefix, "lib/nltk_data/sentiment"), os.path.expanduser("~/nltk_data")
    if os.path.isdir(unpacked + "/vader_lexicon"):
        shutil.make_archive(own + "/sentiment/vader_lexicon", "zip", unpacked, "vader_lexicon")
        __import__("nltk").data.path.append(own)


_pack_vader()
