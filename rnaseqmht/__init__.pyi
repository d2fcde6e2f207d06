from . import datasets as datasets
from . import metrics as metrics
from . import pl as pl
from .analysis.calibration import Calibration as Calibration
from .analysis.calibration import check_calibration as check_calibration
from .analysis.check_samples import check_samples as check_samples
from .analysis.comparisons import pairwise as pairwise
from .analysis.fit import Fit as Fit
from .analysis.fit import fit as fit
from .analysis.rank_all import rank_all as rank_all
from .analysis.rank_genes import rank_genes as rank_genes
from .counts.pseudobulk import pseudobulk as pseudobulk
from .errors import InputError as InputError
from .io.annotation import annotate as annotate
from .io.read import read_counts as read_counts
from .multitest.classify import classify as classify
from .multitest.networks.base import load_network as load_network
from .multitest.networks.thesis import train_thesis_network as train_thesis_network
from .multitest.normal import normal_tests as normal_tests
from .multitest.relative import relative_evidence as relative_evidence
from .multitest.sequence import lower_bound_bf as lower_bound_bf
from .multitest.sequence import w_sequence as w_sequence
from .results.ranking import Ranking as Ranking
from .results.samples import SampleChecks as SampleChecks
from .results.study import Results as Results
from .training.fine_tune import train_network as train_network

__version__: str
