import os
import time

import numpy as np

from training.play.children import new_process, serve


def test_a_process_that_grows_is_not_replaced():
    def grow():
        os.ballast = np.ones(350 << 20, np.int8)
        time.sleep(1.1)  # loky looks for leaks once a second
        return os.getpid()

    with new_process() as process:
        process.submit(serve, os.getpid(), lambda: os._exit(1)).result()
        assert process.submit(grow).result() == process.submit(os.getpid).result()
