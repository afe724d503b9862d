"""Real Redis, S3, workers and orchestrators on loopback, for the tests and for benchmarks/."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest import SkipTest

import psutil
from redis import RedisError

from imgsweep_tasks.ledger import Roster, connect
from tests.support import ENVIRONMENT, IMGSWEEP, findings
from tests.waiting import PATIENCE, until

S3_KEY, S3_SECRET = "tester", "s3-secret-for-tests"


def sweep(thresholds=range(8)):
    return ["digits", "--feature", "pixels", "--model", f"bernoulli threshold={','.join(map(str, thresholds))}"]


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Program(subprocess.Popen):
    """A process that leads a group of its own, as a command in a terminal does, and writes to a log."""

    def __init__(self, command, *, log, env, preexec_fn=None):
        def prepare():
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job would pass on its deafness
            if preexec_fn:
                preexec_fn()

        self.log = log
        with log.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": file}
            words = [*map(str, command)]
            super().__init__(words, cwd=log.parent, env=env, start_new_session=True, preexec_fn=prepare, **streams)

    @property
    def output(self):
        return self.log.read_text()

    def says(self, text, seconds=PATIENCE):
        until(lambda: text in self.output or self.poll() is not None, seconds)
        assert text in self.output, self.output

    def ends(self, status=0, seconds=PATIENCE):
        with suppress(subprocess.TimeoutExpired):
            self.wait(seconds)
        assert self.returncode == status, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def findings(self):
        self.ends()
        return findings(self.out)

    def group(self):
        members = []
        for pid in psutil.pids():
            with suppress(ProcessLookupError):
                if os.getpgid(pid) == self.pid and alive(pid):
                    members.append(pid)
        return members

    def signal_group(self, number=None):
        """SIGKILL, unless another is given."""
        if self.group():
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number or signal.SIGKILL)


class Cluster:
    """Starts programs in one folder, with one store, and ends them all when it is closed."""

    def __init__(self, folder):
        if sys.platform == "win32":
            raise SkipTest("needs Redis, and groups of processes")
        self.folder, self.programs, self.numbers = folder, [], itertools.count()
        self.faults, self.store = folder / "faults", folder / ".imgsweep"
        self.faults.mkdir(parents=True, exist_ok=True)
        (self.faults / "starts").touch()
        self.env = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("AWS_")}
        self.env |= {"PYTHONPATH": str(Path(__file__).with_name("faults")), "FAULTS": str(self.faults)}
        self.env |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}
        self.port, self.s3_port, *self.other_ports = free_ports(9)
        self.broker = f"redis://127.0.0.1:{self.port}"
        self.redis = connect(self.broker)
        self.s3 = None

    def start(self, name, command, env=None, **options):
        log = self.folder / f"{name}-{next(self.numbers)}.log"
        self.programs.append(Program(command, log=log, env=self.env | (env or {}), **options))
        return self.programs[-1]

    def start_redis(self, *options, password=None):
        if password:
            options, self.broker = (*options, "--requirepass", password), f"redis://:{password}@127.0.0.1:{self.port}"
            self.redis = connect(self.broker)
        command = ["redis-server", "--port", self.port, "--bind", "127.0.0.1", "--save", "", *options]
        self.server = self.start("redis", command)
        until(self._redis_answers)

    def kill_redis(self):
        self.server.signal_group()
        self.server.wait()

    def start_s3(self, address="127.0.0.1"):
        """SeaweedFS with a bucket `sweeps`, which becomes the store. Only its S3 port listens on `address`."""
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": S3_SECRET}], "actions": actions}
            for key, actions in {"admin": ["Admin"], S3_KEY: ["Read", "Write", "List"]}.items()
        ]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        (self.folder / "s3").mkdir(exist_ok=True)
        ports = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        self.s3 = self.start(
            "s3",
            [
                *("weed", "-logtostderr", "server", "-dir=s3", "-s3", "-s3.config=s3.json", "-master.telemetry=false"),
                *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-s3.ip.bind={address}", "-s3.port.iceberg=0"),
                *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.volumeSizeLimitMB=4000"),
                *(f"-{name}={port}" for name, port in zip(ports, [self.s3_port, *self.other_ports], strict=True)),
            ],
        )
        self.store, endpoint = "s3://sweeps/store", f"http://{address}:{self.s3_port}"
        self.env |= {"IMGSWEEP_STORE": self.store, "AWS_ENDPOINT_URL": endpoint}
        self.env |= {"AWS_ACCESS_KEY_ID": S3_KEY, "AWS_SECRET_ACCESS_KEY": S3_SECRET}
        until(lambda: self._s3_answers(endpoint))

    def imgsweep(self, *args, env=None, prefix=(), **options):
        """Each program has a cache of its own, as if on a machine of its own."""
        own = {"IMGSWEEP_BROKER": self.broker, "IMGSWEEP_CACHE": str(self.folder / f"cache-{next(self.numbers)}")}
        program = self.start(args[0], [*prefix, IMGSWEEP, *args], own | (env or {}), **options)
        program.cache = Path(own["IMGSWEEP_CACHE"])
        return program

    def worker(self, *args, jobs=1, **options):
        return self.imgsweep("worker", "--jobs", jobs, *args, **options)

    def workers(self, count, **options):
        """New workers, once all are ready."""
        started = [self.worker(**options) for _ in range(count)]
        until(lambda: all(map(self.is_listed, started)))
        return started

    def is_listed(self, worker):
        assert worker.poll() is None, worker.output
        return any(listed.name.startswith(f"worker-{worker.pid}@") for listed in Roster(self.redis).workers())

    def run(self, *args, **options):
        out = self.folder / f"out-{next(self.numbers)}"
        program = self.imgsweep("run", *args, "--out", out, **options)
        program.out = out
        return program

    def fault(self, name):
        (self.faults / name).touch()

    def heal(self):
        for path in self.faults.glob("*-*"):
            path.unlink()

    def starts(self, threshold=None):
        """The process of each start of that trial, or of any."""
        lines = map(str.split, (self.faults / "starts").read_text().splitlines())
        return [int(pid) for which, pid in lines if threshold is None or which == str(threshold)]

    def held_run(self, *args, **options):
        """A sweep that is stuck in its trial for threshold 3 until `heal`, and the process that runs that trial."""
        self.fault("hold-3")
        before, run = len(self.starts(3)), self.run(*sweep(), *args, **options)
        until(lambda: self.starts(3)[before:] or run.poll() is not None)
        assert run.poll() is None, run.output
        return run, self.starts(3)[before]

    def bucket(self, prefix=None):
        """A client that tries again by itself: SeaweedFS fails the first writes while it makes its volumes."""
        from obstore.store import S3Store

        login = {"access_key_id": S3_KEY, "secret_access_key": S3_SECRET, "endpoint": self.env["AWS_ENDPOINT_URL"]}
        return S3Store("sweeps", prefix=prefix, client_options={"allow_http": True}, **login)

    def entries(self):
        """The store's entries, as objects."""
        from obstore.store import LocalStore

        return self.bucket("store/entries") if self.s3 else LocalStore(self.store / "entries", mkdir=True)

    def queues(self):
        return self.redis.keys("imgsweep-*")

    def close(self):
        for program in self.programs:
            program.signal_group()
            program.wait()
        for port in (self.s3_port, *self.other_ports):
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink()

    def _redis_answers(self):
        assert self.server.poll() is None, self.server.output
        with suppress(RedisError):
            return self.redis.ping()

    def _s3_answers(self, endpoint):
        import botocore.config
        import botocore.exceptions
        import botocore.session

        assert self.s3.poll() is None, self.s3.output
        once = botocore.config.Config(retries={"total_max_attempts": 1}, defaults_mode="legacy")
        s3 = botocore.session.get_session().create_client(
            "s3",
            "us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id="admin",
            aws_secret_access_key=S3_SECRET,
            config=once,
        )
        with suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            if not s3.list_buckets().get("Buckets"):
                s3.create_bucket(Bucket="sweeps")
            return s3.put_object(Bucket="sweeps", Key="ready", Body=b"yes")
