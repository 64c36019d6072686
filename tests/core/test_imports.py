"""What a command waits for before it begins."""

import subprocess
import sys


def test_summarising_and_scoring_import_no_slow_library_and_leave_nltk_whole():
    program = """
import sys
import lsum_core.decoding.engine, lsum_core.checks.support.entailment, lsum_core.evaluation.measure
from lsum_core.text.stemming import stem
assert not {"nltk", "scipy.stats", "torch._dynamo", "transformers"} & set(sys.modules)
import nltk
assert stem("dying") == nltk.PorterStemmer().stem("dying") == "die"
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
