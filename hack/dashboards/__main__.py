import sys
from pathlib import Path

from dashboards.boards import dashboard_files

for name, content in dashboard_files().items():
    Path(sys.argv[1], name).write_text(content)
