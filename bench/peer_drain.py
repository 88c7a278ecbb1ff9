"""Mines the first lines of a file with drain3, and prints the CPU seconds that mining alone took.

python peer_drain.py FILE LINES [masks]
"""

import itertools
import sys
import time

from drain3 import TemplateMiner
from drain3.masking import MaskingInstruction
from drain3.template_miner_config import TemplateMinerConfig

# The kinds of value that smew also tells apart. Without masks, drain3 knows only that a token varies.
MASKS = {
    "TS": r"\d{4}-\d\d-\d\dT[\d:.]+Z",
    "UUID": r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "IP": r"\b\d{1,3}(\.\d{1,3}){3}\b",
    "PATH": r"(?<= )/\S+",
    "HEX": r"\b[0-9a-f]{16,}\b",
    "NUM": r"\b\d+(\.\d+)?\b",
}


def main(path: str, count: str, *masks: str) -> None:
    config = TemplateMinerConfig()
    if masks:
        config.masking_instructions = [MaskingInstruction(pattern, name) for name, pattern in MASKS.items()]
    miner = TemplateMiner(config=config)
    with open(path) as file:
        lines = [line.rstrip("\n") for line in itertools.islice(file, int(count))]
    started = time.process_time()
    for line in lines:
        miner.add_log_message(line)
    print(time.process_time() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
