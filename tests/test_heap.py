from aligner import heap


def test_the_heap_is_trimmed_only_when_work_is_long(monkeypatch):
    trims = []
    monkeypatch.setattr(heap, "_trim", trims.append)
    for every_s, n_trims in ((3600, 0), (-1, 3)):
        monkeypatch.setattr(heap, "_EVERY_S", every_s)
        assert list(heap.trimming("abc")) == list("abc")
        assert len(trims) == n_trims
