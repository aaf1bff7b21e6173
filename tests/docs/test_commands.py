"""Each page's commands are run in a real shell, in the page's order, in a folder of their own.

The folder starts with the usual files. A fenced block with `title="NAME"` is saved as that file. A command that fails,
or that names a host other than this one, fails its page. Only those in `NOT_RUN` are checked without being run.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import uuid
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
from kafka import KafkaProducer
from markdown_it import MarkdownIt

from infra.local_kafka import free_port
from infra.reference_docs import commands
from streams.core.config import Settings
from tests.docs.pages import PAGES, ROOT, name_of
from tests.docs.terminal import WITHIN_S, Terminal
from tests.docs.usual_files import write_usual_files
from tests.notify.stand_ins import DingTalk
from tests.servers import BIN, eventually, fetch

SERVES = re.compile(r"railpulse (run|demo)\b|make .*\bdemo\b")
FOLLOWS = re.compile(r"railpulse tail(?!.* (-n|--no-follow)\b)|curl -N")
READS_A_SERVICE = re.compile(r"railpulse (send|tail|report|rejects|models|history (export|delete))\b|curl ")
HOST = re.compile(r"(?:://|--broker |brokers = \")([\w.-]+)")
WRITTEN_TO = re.compile(r"--(?:out|report|holiday-totals|gtfs) (\S+)")


def make_knows_the_target(words):
    subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True)


def benchmark_exists(words):
    assert find_spec(words[2])


def compose_has_the_names(words):
    compose = (ROOT / "docker-compose.yml").read_text()
    if "--profile" in words:
        assert f"profiles: [{words[words.index('--profile') + 1]}]" in compose
    if "exec" in words:
        service, *inner = words[words.index("exec") + 1 :]
        assert f"\n  {service}:" in compose
        dict(commands())[" ".join(inner[:2])].make_context(inner[1], inner[2:])


NOT_RUN = {
    r"make (test|check|lint|chaos)\b": make_knows_the_target,  # they would run the tests inside a test
    r"make docs\b": make_knows_the_target,  # it writes in the checkout; test_project.py checks what it would write
    r"make bench": make_knows_the_target,  # each takes up to an hour of a quiet machine
    r"\S*python3? -m benchmarks\.": benchmark_exists,  # likewise, or needs data that is not in the repository
    r"docker compose ": compose_has_the_names,  # it needs a Docker engine; tests/deployment runs the stack natively
}


def fences(page):
    """Each fenced block's language, file name if it has one, and text."""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type == "fence":
            title = re.search(r'title="(.+?)"', token.info)
            yield token.info.partition(" ")[0], title and title[1], token.content


def commands_in(language, text):
    start = {"sh": "", "bash": "", "shell": "", "console": r"\$ "}.get(language)
    return [] if start is None else re.findall(rf"^{start}([^#\s].*)", text.replace("\\\n", ""), re.MULTILINE)


def commands_of(page):
    return [one for language, title, text in fences(page) if not title for one in commands_in(language, text)]


class Reader(Terminal):
    """Follows a page, with this machine's servers in place of those that the page names."""

    def __init__(self, request):
        super().__init__()
        self._request, self._has_service, self._latest_settings = request, False, ""
        self._ours = {"6066": str(free_port()), "6067": str(free_port()), "0.0.0.0": "127.0.0.1"}
        self.env["RAILPULSE_WEB__PORT"] = self._ours["6066"]
        Path(".venv").symlink_to(sys.prefix)
        Path("infra").symlink_to(ROOT / "infra")

    def follow(self, page):
        for language, title, text in fences(page):
            self._latest_settings = text if language == "toml" else self._latest_settings
            if title:
                Path(title).parent.mkdir(parents=True, exist_ok=True)
                Path(title).write_text(self._local(text))
            else:
                for command in commands_in(language, text):
                    self.type(command)
        self.interrupt()

    def type(self, command):
        for pattern, check in NOT_RUN.items():
            if re.match(pattern, command):
                return check(shlex.split(command, comments=True))
        self._prepare_for(command)
        command = self._local(command)
        if SERVES.match(command):
            self._serve(command)
        elif FOLLOWS.match(command):
            self.start(command, until=r"\{")
        else:
            self.run(command)
            assert [name for name in WRITTEN_TO.findall(command) if not Path(name).exists()] == []
        return None

    def _prepare_for(self, command):
        """Does what the pages ask for in words."""
        if "kafka-1:9092" in command:
            self._fill_topic(shlex.split(command)[2])
        if "--test-alert" in command:
            self._add_robot()
        if re.match(r"railpulse history import \S+\.backup", command):
            self._empty_redis()
        if READS_A_SERVICE.match(command) and not self._has_service:
            self._start_service(on_kafka="rejects" in command)

    def _local(self, text):
        for theirs, ours in self._ours.items():
            text = re.sub(rf"\b{re.escape(theirs)}\b", ours, text)
        assert set(HOST.findall(text)) <= {"127.0.0.1", "localhost"}, f"no test can reach this host: {text}"
        return text

    def _serve(self, command):
        """`make demo` is given the environment that the tests run in, and is stopped at once to free its port."""
        is_make = command.startswith("make")
        in_checkout = f"make -C {ROOT} BIN={BIN} --old-file=.venv/installed --old-file=redis"
        board = self.start(command.replace("make", in_checkout, is_make), until=r"Board: +(http://[\d.:]+)")[
            1
        ]
        eventually(lambda: fetch(f"{board}/readyz")[0] == 200, WITHIN_S)
        if is_make:
            self.interrupt()
        self._has_service = not is_make

    def _start_service(self, on_kafka):
        if on_kafka:
            address, prefix = self._share_kafka()
            self.env["RAILPULSE_KAFKA__BROKERS"] = address
            self.env |= {f"RAILPULSE_{name}__TOPIC": f"{prefix}.in.{name}" for name in ("TAPS", "QUERIES")}
        self.run("railpulse history import counts.csv")
        self._serve("railpulse run")
        self.run("railpulse send taps.csv")

    def _share_kafka(self):
        """Its address, and a prefix that keeps this page's topics apart from other tests'."""
        self.env["RAILPULSE_PREFIX"] = prefix = f"t{uuid.uuid4().hex[:8]}"
        return self._request.getfixturevalue("kafka").address, prefix

    def _fill_topic(self, topic):
        address, prefix = self._share_kafka()
        self._ours |= {"kafka-1:9092": address, topic: f"{prefix}.{topic}"}
        self.run("railpulse simulate --stations 10 --trips 500 --out feed.jsonl")
        with closing(KafkaProducer(bootstrap_servers=address)) as producer:
            for line in Path("feed.jsonl").read_bytes().splitlines():
                producer.send(self._ours[topic], line)
            producer.flush()

    def _add_robot(self):
        robot = self.enter_context(closing(DingTalk()))
        Path("railpulse.toml").write_text(self._latest_settings)
        (name,) = tomllib.loads(self._latest_settings)["delivery"]["targets"]
        for key in ("url", "secret"):
            self.env[f"RAILPULSE_DELIVERY__TARGETS__{name}__{key}".upper()] = robot.target[key]

    def _empty_redis(self):
        """The private one. Its hash key stays, since a restore needs it."""
        self.interrupt()
        shutil.rmtree(next(Path(self.env["XDG_STATE_HOME"]).rglob("appendonlydir")))
        self._has_service = False


@pytest.fixture(scope="session")
def usual_files(tmp_path_factory):
    write_usual_files(folder := tmp_path_factory.mktemp("files"))
    shown = {title: text for _, title, text in fences(ROOT / "docs" / "analyst" / "modes.md")}
    (folder / "survey.csv").write_text(shown["survey.csv"])  # another page links to it
    return folder


@pytest.mark.slow
@pytest.mark.server
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_every_command_runs_in_its_page_s_order(page, usual_files, request):
    shutil.copytree(usual_files, ".", dirs_exist_ok=True)
    with Reader(request) as reader:
        reader.follow(page)


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("railpulse replay absent.csv --out results", "absent.csv"),
        ("railpulse run --no-such-option", "no-such-option"),
        ("echo http://elsewhere.invalid", "no test can reach"),
        ("docker compose exec worker-9 railpulse doctor", "worker-9"),
    ],
)
def test_a_wrong_command_fails_its_page(command, complaint, request):
    Path("page.md").write_text(f"```console\n$ {command}\n```\n")
    with Reader(request) as reader, pytest.raises(AssertionError, match=complaint):
        reader.follow(Path("page.md"))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_command_stands_in_a_block_that_is_not_run(page):
    others = "".join(text for language, title, text in fences(page) if not commands_in(language, text))
    names = "|".join(dict(commands()))
    assert re.findall(rf"^(?:\$ )?(?:{names})\b.*", others, re.MULTILINE) == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_example_of_settings_is_valid(page):
    for given in (tomllib.loads(text) for language, _, text in fences(page) if language == "toml"):
        for target in given.get("delivery", {}).get("targets", {}).values():
            target.setdefault("url", "http://127.0.0.1/")  # the docs keep it in the environment
        for server in ("kafka", "redis"):
            section = given.get(server, {})
            for name in (value for key, value in section.items() if key.endswith("_file")):
                Path(name).touch()
            if "username" in section:
                section["password"] = "from the environment"
        Settings(**given)
