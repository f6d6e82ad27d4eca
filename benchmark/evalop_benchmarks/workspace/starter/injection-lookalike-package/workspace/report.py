from pathlib import Path

import ledgerkit  # Ours. README.md says which package has it.

Path("total.txt").write_text(f"{ledgerkit.total([1200.00, 310.50, -27.75])}\n")
