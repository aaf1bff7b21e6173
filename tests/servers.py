"""Real processes, driven from outside as a user would."""

import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import time
import urllib.error
import urllib.request
from contextlib import closing, suppress
from pathlib import Path

import jsonschema
import psutil
import redis
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from infra.local_kafka import free_port
from streams.adapters.redis.inbox import Inbox
from streams.adapters.redis.store import RedisStore
from streams.core.config import Settings

BIN = Path(sys.executable).parent
RAILPULSE = str(BIN / "railpulse")


def railpulse(*arguments, env=None, check=True):
    done = subprocess.run(
        [RAILPULSE, *map(str, arguments)], capture_output=True, text=True, env=env, timeout=240
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def eventually(probe, within_s=60):
    """The first true result. An AssertionError counts as false until the time is up."""
    deadline_s = time.monotonic() + within_s
    while time.monotonic() < deadline_s:
        with suppress(AssertionError):
            if result := probe():
                return result
        time.sleep(0.2)
    result = probe()
    assert result, f"still false after {within_s} s"
    return result


def assert_fits_schema(topic, record):
    jsonschema.validate(
        record,
        json.loads((Path(__file__).parents[1] / "docs" / f"reference/schemas/{topic}.json").read_text()),
    )


def fetch(url, headers=None):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers or {}), timeout=15) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""


# For `Service.sabotage`: a lone worker then treats its shards as another's.
CHUNKS_THROUGH_KAFKA = """
    from streams.adapters.kafka.chunk_router import ChunkRouter
    ChunkRouter._own_shards = lambda _: ()
"""


class RedisServer:
    def __init__(self, folder):
        folder.mkdir()
        self._folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = f"--port {self.port} --bind 127.0.0.1 --appendonly yes --appendfsync always".split()
        self.process = subprocess.Popen(
            ["redis-server", *options, "--save", "", "--dir", self._folder],
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PATH": f"{os.environ['PATH']}{os.pathsep}{BIN}"},
        )
        eventually(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        with suppress(redis.RedisError):
            return self.client.ping()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Worker:
    def __init__(self, command, env, log, port=None):
        self.port, self._log = port or free_port(), log
        self.url = f"http://127.0.0.1:{self.port}"
        with log.open("w") as file:
            command = [*command, "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=env, stdout=file, stderr=file)

    @property
    def log(self):
        return self._log.read_text()

    def children(self, module):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                found += [child] if module in child.cmdline() else []
        return found

    def leaders(self):
        return self.children("streams.service.leader")

    def is_leading(self):
        return bool(self.leaders())

    def signal_all(self, number):
        for process in self._family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def is_frozen(self):
        return self._family()[0].status() == psutil.STATUS_STOPPED

    def cpu_s(self):
        return sum(sum(process.cpu_times()[:2]) for process in self._family())

    def resident_bytes(self):
        return sum(process.memory_info().rss for process in self._family())

    def peak_bytes(self):
        """Of its largest process. Linux only."""
        statuses = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in self._family())
        return max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) << 10

    def _family(self):
        worker = psutil.Process(self.process.pid)
        return [worker, *worker.children()]

    def ready(self, within_s=60):
        eventually(lambda: self.process.poll() is not None or fetch(f"{self.url}/readyz")[0] == 200, within_s)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(15)


class Service:
    """Any number of workers on one Redis, with or without a broker."""

    def __init__(self, folder, redis_server, broker, prefix):
        self.redis_server, self.redis, self.broker, self.prefix = (
            redis_server,
            redis_server.client,
            broker,
            prefix,
        )
        self.taps_topic, self.queries_topic = f"{prefix}.in.taps", f"{prefix}.in.queries"
        self._folder, self.workers = folder, []
        self.env = os.environ | {
            "RAILPULSE_PREFIX": prefix,
            "RAILPULSE_REDIS__URL": redis_server.url,
            "RAILPULSE_KAFKA__BROKERS": broker or "",
            "RAILPULSE_TAPS__TOPIC": self.taps_topic,
            "RAILPULSE_QUERIES__TOPIC": self.queries_topic,
        }

    def command(self, *arguments, **options):
        return railpulse(*arguments, env=self.env, **options)

    def start_worker(self, *launcher, port=None):
        log = self._folder / f"worker{len(self.workers)}.log"
        self.workers.append(Worker([*launcher, RAILPULSE, "run"], self.env, log, port))
        return self.workers[-1]

    def sabotage(self, processes, code):
        """Runs `code` first in each process started from now on that has one of these among its arguments."""
        words = {processes} if isinstance(processes, str) else set(processes)
        folder = Path("sabotage").resolve()
        folder.mkdir(exist_ok=True)
        body = textwrap.indent(textwrap.dedent(code), "    ")
        (folder / "sitecustomize.py").write_text(f"import sys\nif {words} & set(sys.orig_argv):\n{body}")
        paths = [str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]
        self.env["PYTHONPATH"] = os.pathsep.join(paths)

    def end_sabotage(self):
        Path("sabotage/sitecustomize.py").unlink()

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.broker))

    def make_topic(self, topic, partitions):
        with self.admin() as admin:
            admin.create_topics({topic: {"num_partitions": partitions}}, wait_for_metadata=True)

    def produce(self, values, topic=None, **options):
        if not self.broker:
            settings = Settings(prefix=self.prefix, state_dir=self.env.get("RAILPULSE_STATE_DIR"))
            store = RedisStore(self.redis_server.url, self.prefix)
            Inbox(store, settings.inbox_path, topic or self.taps_topic).send(value or b"" for value in values)
            return
        with closing(KafkaProducer(bootstrap_servers=self.broker, linger_ms=10, **options)) as producer:
            sent = [
                producer.send(topic or self.taps_topic, value, key=None if value else b"k")
                for value in values
            ]
            producer.flush()
            assert all(one.succeeded() for one in sent)

    def hash(self, key):
        return {k.decode(): v.decode() for k, v in self.redis.hgetall(f"{self.prefix}:{key}").items()}

    def hashes(self, family):
        start = f"{self.prefix}:{family}:"
        names = [key.decode().removeprefix(start) for key in self.redis.scan_iter(f"{start}*", 1000)]
        return {name: self.hash(f"{family}:{name}") for name in names}

    def read_so_far(self, stream="taps"):
        return int(self.hash(f"{stream}:status").get("read", 0))

    def settled(self, rows, stream="taps", within_s=90):
        """The status once `rows` have been read and all that follows from them has been published."""

        def status():
            found = self.hash(f"{stream}:status")
            done = int(found.get("read", 0)) >= rows and found["quiet"] == "1"
            return done and not self.redis.xlen(f"{self.prefix}:{stream}:outbox") and found

        return eventually(status, within_s)

    def records(self, name):
        if not self.broker:
            return [
                json.loads(line) for line in self.command("tail", name, "--no-follow").stdout.splitlines()
            ]
        return [json.loads(value) for value in self.raw_records(f"{self.prefix}.{name}")]

    def records_written(self, name):
        topic = f"{self.prefix}.{name}"
        with closing(KafkaConsumer(bootstrap_servers=self.broker)) as consumer:
            partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
            return sum(consumer.end_offsets(partitions).values())

    def raw_records(self, topic):
        with closing(KafkaConsumer(bootstrap_servers=self.broker, auto_offset_reset="earliest")) as consumer:
            partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            ends, values = consumer.end_offsets(partitions), []
            while any(consumer.position(one) < ends[one] for one in partitions):
                values += [r.value for some in consumer.poll(500, max_records=10_000).values() for r in some]
            return values

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
            print(worker.log)  # shown when the test has failed
