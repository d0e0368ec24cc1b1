import sys
from pathlib import Path

# The benchmarks' simulations serve the tests too.
sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
