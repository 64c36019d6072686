import pytest
import torch

from lsum_core.kernels.library import build, library


@pytest.fixture(scope="session", params=["AVX2", "AVX-512"])
def kernels(request, tmp_path_factory):
    """The kernels, as they are built for each instruction set that this CPU has."""
    has = {"AVX2": torch.cpu._is_avx2_supported(), "AVX-512": torch.cpu._is_vnni_supported()}
    if not has[request.param]:
        pytest.skip(f"needs {request.param}")
    is_narrower = request.param == "AVX2" and has["AVX-512"]
    return build(tmp_path_factory.mktemp("kernels")) if is_narrower else library()
