"""Writes this folder's records, answer store and checkpoint.

They stand for what users have on disk, so this is run with release 0.1.0 installed, and the
example plugin on the path. Its `tests.support` must be that release's too.
"""

import json
import os
import shlex
import shutil
from pathlib import Path
from unittest.mock import patch

from aiohttp import web

from harness.cli.main import main
from tests.support.provider import Provider, varied

PORT = 21113
TABLE = """\
question,reply,label
Is it raining?,It is pouring.,answer
Did you lock up?,Who wants to know?,dodge
Is the shop open?,Until six.,answer
Have you paid?,Lovely weather today.,dodge
"""
PROSE = "One might think it plausible, but the second step does not follow."


def respond(call):
    if call.model == "talker":
        return PROSE if varied(call) == "Plausible" else "Implausible"
    replies = {
        "from 1": "4",
        "five best": "so, and, then, but, because",
        "PDTB-3": "Contingency.Cause.Result",
        "SAME_SITU": "NARRATION(A, B)\nPRECEDENCE(A, B)\nSAME_SITU(A, B)",
        "談話関係": "原因・理由",
        "dodge": "answer",
    }
    return next((reply for cue, reply in replies.items() if cue in call.prompt), varied(call))


def harness(command):
    assert main(shlex.split(command)) == 0


def train_head():
    Path("mined").mkdir()
    pair = {"arg1": "It rained.", "connective": "as a result", "arg2": "the river rose."}
    for split in ("train", "dev"):
        Path(f"mined/{split}.jsonl").write_text(json.dumps(pair) + "\n")
    harness("train emat data=mined out=head epochs=1 dtype=float32")
    shutil.rmtree("mined")
    shutil.rmtree("head/work")


os.chdir(Path(__file__).parent)
train_head()
Path("answers.csv").write_text(TABLE)
harness("new task answers data=answers.csv")
site = web.TCPSite
with (
    patch.object(web, "TCPSite", lambda runner, host, _, **more: site(runner, host, PORT, **more)),
    Provider() as provider,
):
    provider.respond = respond
    os.environ.update(provider.environment)
    for keys in Path("commands.txt").read_text().splitlines():
        harness(f"run {keys}")
    harness("run task=plausibility data=sample limit=10 model=openai:talker")
Path("predicted.csv").write_text("id,prediction\n1,answer\n2,answer\n3,answer\n4,dodge\n")
harness("import task=answers predictions=predicted.csv name=elsewhere")
Path("results/store/.gitignore").unlink()
