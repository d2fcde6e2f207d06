"""Learn the gene atlases from a corpus.

``python -m rnaseqmht.training.atlas CORPUS`` writes those that ship with the package. No step is random.
"""

from collections.abc import Iterator
from pathlib import Path

import click

from rnaseqmht.priors.pooling import StudyGenes, pool
from rnaseqmht.priors.reference import ATLASES, SPECIES, Reference
from rnaseqmht.training.corpus import read_study, read_synonyms, study_folders
from rnaseqmht.training.reference import study_genes


def learn_atlases(corpus: Path, species: str, folds: int = 0) -> Iterator[Reference]:
    """The atlas of all the species' studies or, with `folds`, for each fold one that has not seen its studies.

    Study i, in the order of `study_folders`, is in fold ``i % folds``.
    """
    studies, synonyms = (
        [_summarise(folder) for folder in study_folders(corpus, species)],
        read_synonyms(corpus / species),
    )
    for fold in range(folds or 1):
        seen = [study for i, study in enumerate(studies) if not folds or i % folds != fold]
        yield pool(seen, synonyms, fewest_studies=2, recognise=False)


def _summarise(folder: Path) -> StudyGenes:
    adata = read_study(folder)
    return study_genes(adata, "~ group" if adata.obs["group"].nunique() > 1 else "~ 1", None, None)[0]


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path), default=ATLASES)
def main(corpus: Path, out: Path) -> None:
    for species in SPECIES:
        (atlas,) = learn_atlases(corpus, species)
        atlas.save(out / f"{species}.safetensors")
        click.echo(
            f"{species}: {atlas.features.shape[1]} features of {len(atlas.features):,} genes, from {atlas.source}"
        )


if __name__ == "__main__":
    main()
