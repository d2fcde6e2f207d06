"""Files that are downloaded once, checked and kept."""

import os
from pathlib import Path

import pooch

from rnaseqmht.errors import InputError

_GITHUB = "https://raw.githubusercontent.com"
# File name -> (the folder that holds it, pinned to a commit; SHA-256). data/README.md gives sources and licences.
FILES = {
    "TableS1.txt": (
        f"{_GITHUB}/oscarvan/Transcriptomics-OSCC/c37442c52a07f4dd636df48098cb53da1890cceb",
        "de15230ad8b8be1704774b40848a724a3c4ef55259a88923236d2fd7915c4496",
    ),
    "arab.rda": (
        f"{_GITHUB}/cran/NBPSeq/0b30098f016d10c514e7942402dd405c1e18a363/data",
        "913b770dc7fe37500034a31a2a5e33b3133121200d7bfed546bc649902a50396",
    ),
    "gene_aliases_20180330.txt.gz": (
        f"{_GITHUB}/xuzhougeng/org.At.tair.db/773726c0bdc60296c69a2809c6d6273db21e8f34",
        "24914ef8b16754847d57feca96947ea10e4ddd28d55d86fe2565c43e40a70ece",
    ),
    "femaleControlsPopulation.csv": (
        f"{_GITHUB}/genomicsclass/dagdata/b4861304317c976c4cc4b1a1641de89a24e4556f/inst/extdata",
        "368ec7be8fb67cbe63ad4f3f81eaab2bf46a2efd45c84e33f7ee33b0bcb75d25",
    ),
}


def fetch(name: str) -> Path:
    """The path of one of `FILES`, downloaded unless the cache holds a copy with the right checksum."""
    folder = Path(os.environ.get("RNASEQMHT_DATA") or pooch.os_cache("rnaseqmht")).expanduser()
    source, checksum = FILES[name]
    url = f"{source}/{name}"
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", fname=name, path=folder))
    except (OSError, ValueError) as error:  # pooch reports a wrong checksum as a ValueError
        damaged = " The copy that is there has the wrong checksum." if (folder / name).exists() else ""
        raise InputError(
            f"Could not download {name} ({type(error).__name__}). Get it from {url} and save it as {folder / name}."
            f"{damaged} The environment variable RNASEQMHT_DATA chooses another folder."
        ) from error
