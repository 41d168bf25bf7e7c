import numpy as np

from judgehouse import Evidence, ExpertName, Head, Pooling


class Median(Head):
    def decision_function(self, evidence: Evidence):
        assert isinstance(evidence.experts[0], ExpertName)
        assert isinstance(evidence.pooling, Pooling)
        assert evidence.kind in ("pairs", "answers")
        return np.median(np.nan_to_num(evidence.preference), axis=1)
