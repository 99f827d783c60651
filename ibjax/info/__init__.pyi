from .counting import count as count, windows as windows
from .estimates import (
    estimate_cross_entropy as estimate_cross_entropy,
    estimate_entropy as estimate_entropy,
    estimate_kl_divergence as estimate_kl_divergence,
    estimate_mutual_information as estimate_mutual_information,
    estimate_renyi_entropy as estimate_renyi_entropy,
    pairwise_information as pairwise_information,
)
from .information import Information as Information, mutual_information as mutual_information
from .joint import Joint as Joint
from .measures import conditional_entropy as conditional_entropy, entropy as entropy
from .parsing import parse_table as parse_table
