"""Ways to find the best pairs of some rows without scoring all pairs. Each index names its own."""

from tplink.scans.all_pairs import DegreeScan, FactorScan, FullScan
from tplink.scans.base import FormulaScan, Scan
from tplink.scans.components import ApartScan, InverseScan
from tplink.scans.contributions import ContributionScan
from tplink.scans.inner_nodes import InnerNodeScan
from tplink.scans.three_step import BothWaysScan, OppositeScan, SeedScan, ThreeStepScan
from tplink.scans.two_step import CommunityScan, NearbyScan, RescaledScan, WeightScan
from tplink.scans.weighted_two_step import two_step_scan

__all__ = [
    "ApartScan",
    "BothWaysScan",
    "CommunityScan",
    "ContributionScan",
    "DegreeScan",
    "FactorScan",
    "FormulaScan",
    "FullScan",
    "InnerNodeScan",
    "InverseScan",
    "NearbyScan",
    "OppositeScan",
    "RescaledScan",
    "Scan",
    "SeedScan",
    "ThreeStepScan",
    "WeightScan",
    "two_step_scan",
]
