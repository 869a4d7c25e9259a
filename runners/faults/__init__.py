"""Groups failing cases by their probable cause. The rules know no op and no runtime."""
