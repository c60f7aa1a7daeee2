"""Lists the kernels in AMD code objects that spill, and fails on heavy spills or too much LDS."""

import subprocess
import sys
from typing import Any

import yaml

LDS_BYTES = 64 << 10
# By wave size. The blocks are sized for CDNA, and a thread of RDNA has half its registers.
MOST_SPILLS = {64: 32, 32: 96}


def kernels_in(path: str) -> Any:
    notes = subprocess.check_output(["llvm-readelf-22", "--notes", path], text=True)
    return yaml.safe_load(notes[notes.index("amdhsa.kernels:") :])["amdhsa.kernels"]


def main(paths: list[str]) -> bool:
    failed = False
    for path in paths:
        for kernel in kernels_in(path):
            lds, spills = kernel[".group_segment_fixed_size"], kernel[".vgpr_spill_count"]
            too_much = lds > LDS_BYTES or spills > MOST_SPILLS[kernel[".wavefront_size"]]
            if spills or too_much:
                print(f"{path}: {kernel['.name']}: {spills} VGPRs spilt, {lds} bytes of LDS")
            failed |= too_much
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
