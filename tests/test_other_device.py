import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent
CHOSEN = {
    "cli/test_commands.py": ["test_the_whole_job"],
    "features/test_geometry.py": ["test_rows_leave_and_come_back_without_moving_the_others"],
    "strategies/test_contract.py": [
        "test_a_batch_is_distinct_unlabelled_ids_and_leaves_out_the_excluded",
        "test_on_images_it_asks_or_names_the_mismatch",
    ],
}


def test_nothing_mixes_a_gpus_tensors_with_the_cpus():
    """In a process of its own, since a device cannot be taken out of torch again."""
    tests = [f"{TESTS / file}::{name}" for file, names in CHOSEN.items() for name in names]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "other_device", *tests]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
