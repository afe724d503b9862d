"""A container's health check: is its worker on the roster?"""

import os
import socket
import sys

from imgsweep_tasks.ledger import Roster, connect

if __name__ == "__main__":
    workers = Roster(connect(os.environ["IMGSWEEP_BROKER"])).workers()
    sys.exit(not any(worker.name.endswith(f"@{socket.gethostname()}") for worker in workers))
