"""`live` is traced with the actors' tests."""

import os
import re
import subprocess
import sys

import pytest

from lookwho.hardware.cast import PEOPLE_DIR, TALKERS_DIR


def test_enrol_and_replay_reach_no_other_host_and_keep_nothing_of_guests(
    loopback_only, program, models, tmp_path
):
    home = tmp_path / "home"
    home.mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "LOOKWHO_MODELS": str(models)}
    environment["XDG_CACHE_HOME"] = os.environ["XDG_CACHE_HOME"]
    trace = [program("strace"), "-f", "--seccomp-bpf", "-A", "-o", tmp_path / "trace"]
    trace += ["-e", "trace=connect,bind,sendto,sendmsg,sendmmsg,execve"]

    def traced(*args):
        command = [*loopback_only, *trace, sys.executable, "-m", "lookwho", *args]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    traced("enroll", "ada", PEOPLE_DIR / "ada/0.mp4")
    (gallery,) = (path for path in home.rglob("*") if path.is_file())
    enrolled = gallery.read_bytes()
    traced("replay", TALKERS_DIR / "ben/0.mp4", "--out", tmp_path / "one", "--video")
    assert "AF_INET" not in (tmp_path / "trace").read_text()
    traced(
        "replay", *(TALKERS_DIR / f"dev/{n}.mp4" for n in "01"), "--out", tmp_path / "two", "--workers", "2"
    )

    calls = (tmp_path / "trace").read_text()
    addresses = re.findall(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|AF_INET6, )"([^"]+)"', calls)
    assert addresses and {host for _, host in addresses} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "53" not in {port for port, _ in addresses}
    assert [path for path in home.rglob("*") if path.is_file()] == [gallery]
    assert gallery.read_bytes() == enrolled
    results = list((tmp_path / "two/0").iterdir())
    assert {path.name for path in results} == {"events.jsonl", "turns.rttm", "summary.json", "timeline.json"}
    assert not any(
        path.stat().st_mode & 0o077 for path in [gallery, *results, *(tmp_path / "one/0").iterdir()]
    )


@pytest.mark.parametrize(
    "command",
    [
        "replay URL --out out",
        "replay list.txt --out out --engine classic",
        "live URL",
        "live --source=URL --models nowhere",
        "live --rig URL",
        "enroll ada URL",
        "bench --input URL",
    ],
)
def test_a_password_is_not_repeated_wherever_its_address_is_typed(lookwho, tmp_path, command):
    url = "rtsp://ada:s3cret@127.0.0.1:9/main?key=s3cret"
    (tmp_path / "list.txt").write_text(url)
    done = lookwho(*command.replace("URL", url).split(), status=2, cwd=tmp_path)
    assert "s3cret" not in done.stdout + done.stderr and "127.0.0.1" in done.stderr
    assert done.stderr.count("\n") == 1
