"""The page's client, on its own in Node."""

import json
import os
import shutil
import subprocess

import httpx
import pytest
from PIL import Image
from support import SAMPLE, SAMPLE_TEXT, example, pictures_of, serving

KEY = "correct-horse"
pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs node")


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Runs a script beside the module, a clip and its frames. The service has one slot."""
    folder = tmp_path_factory.mktemp("node")
    SAMPLE.copy(folder / "clip.mp4")
    (folder / "frames").mkdir()
    for index, picture in enumerate(pictures_of(SAMPLE)):
        Image.fromarray(picture).save(folder / "frames" / f"{index:03}.jpg", quality=95)

    def run(script):
        (folder / "main.mjs").write_text(script.replace("http://127.0.0.1:8000", url))
        options = {"cwd": folder, "env": os.environ | {"SIGNGLOSS_API_KEY": KEY}, "timeout": 120}
        done = subprocess.run(["node", "main.mjs"], capture_output=True, text=True, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    with serving("demo", api_key=KEY, max_requests=1) as url:
        (folder / "signgloss.mjs").write_bytes(httpx.get(f"{url}/page/api.js").content)
        yield run


def printed(node, script):
    """What `print` is given, after the manual's imports and client."""
    opening = example("serve.md", "js").partition("const result")[0]
    helpers = """
        const print = (value) => console.log(JSON.stringify(value));
        const refusal = (promise) => promise.catch((e) => print([e.name, e.status, e.message]));
        const [clip, jpeg] = ["clip.mp4", "frames/000.jpg"].map((name) => readFileSync(name));
    """
    return [*map(json.loads, node(opening + helpers + script))]


def test_the_manuals_example(node):
    assert node(example("serve.md", "js")) == [SAMPLE_TEXT, *SAMPLE_TEXT.split()]


def test_options_lists_and_the_other_methods(node):
    script = """
        const options = { vocabulary: ["WAVE", "CLAP"], crop: [0, 0, 190, 190], cascade: false };
        const result = await client.recognize(clip, { ...options, end: 2.4 });
        print([result.candidates[0].text, result.region]);
        print(await (await client.convert(result, "srt")).text());
        print([(await client.models())[0].name, (await client.picture(clip)).size]);
    """
    result, subtitles, rest = printed(node, script)
    assert result == ["WAVE CLAP", [0, 0, 190, 190]]
    assert "WAVE CLAP" in subtitles
    assert rest == ["demo", [192, 192]]


def test_each_failure_is_thrown_with_its_cause(node):
    script = """
        await refusal(client.recognize(jpeg));
        await refusal(client.recognize("clip.mp4"));
        await refusal(client.stream([[0, jpeg]], { phrases: ["HELLO"] }).next());
        await refusal(client.stream(function* () { throw new RangeError("camera"); }()).next());
        await refusal(client.stream([], { signal: AbortSignal.abort() }).next());
        client.key = "wrong";
        await refusal(client.stream([]).next());
    """
    expected = [
        ("Problem", 415, "not a video"),
        ("TypeError", None, "not a path"),
        ("Problem", 422, "HELLO"),
        ("RangeError", None, "camera"),
        ("AbortError", None, "aborted"),
        ("Problem", 401, "key is wrong"),
    ]
    for (*kind, message), (*wanted, cause) in zip(printed(node, script), expected, strict=True):
        assert (kind, cause in message) == (wanted, True)


def test_a_busy_service_is_waited_for_and_leaving_a_stream_frees_it(node):
    script = """
        async function* camera() {
          for (let index = 0; ; index++) {
            yield [index / 10, jpeg];
            await new Promise((resolve) => setTimeout(resolve, 100));
          }
        }
        const calls = [
          async (onBusy) => (await client.recognize(clip, { onBusy })).duration,
          async (onBusy) => (await Array.fromAsync(client.stream([[0, jpeg]], { onBusy })))[0].done,
        ];
        for (const call of calls) {
          const holder = client.stream(camera());
          await holder.next();
          print(await call(() => holder.return()));
        }
    """
    assert printed(node, script) == [4.7, True]
