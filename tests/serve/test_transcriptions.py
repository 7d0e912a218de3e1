import httpx2
import openai
import pytest


@pytest.fixture
def create(clip):
    def call(client, **fields):
        http = httpx2.Client(trust_env=False, verify=False)
        with openai.OpenAI(base_url=f"{client.base_url}/v1", api_key="none", max_retries=0, http_client=http) as api:
            return api.audio.transcriptions.create(model="whisper-1", file=("talk.wav", clip.wav), **fields)

    return call


def test_openais_client_gets_word_times(create, client, samples):
    heard = create(client, response_format="verbose_json", timestamp_granularities=["word", "segment"], temperature=0)
    rows = [row.split("\t") for row in (samples / "lighthouse.words.tsv").read_text().splitlines()[:10]]
    assert [word.word for word in heard.words] == [row[2].strip(".") for row in rows]
    for word, (start, end, _) in zip(heard.words, rows, strict=True):
        assert (word.start, word.end) == pytest.approx((float(start), float(end)), abs=0.12)
    assert (heard.language, heard.duration) == ("english", 3.3)
    assert [segment.text.strip() for segment in heard.segments] == [heard.text]
    type(heard).model_validate(heard.model_dump())  # the client itself checks nothing


def test_its_other_formats(create, canned, clip, result):
    assert create(canned, prompt="Lighthouses.").text == clip.text
    assert create(canned, response_format="text") == clip.text + "\n"
    assert create(canned, response_format="verbose_json").words is None
    for format in ("srt", "vtt"):
        assert create(canned, response_format=format) == result.render(format)


def test_a_known_text_can_be_given(create, client):
    text = "The OLD light-house stands at the end of the harbour."
    assert create(client, extra_body={"transcript": text}, language="en").text == text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"timestamp_granularities": ["word"]}, "need response_format=verbose_json"),
        ({"response_format": "diarized_json"}, "is not one of json, text"),
        ({"stream": True}, "comes whole"),
    ],
)
def test_its_client_shows_the_cause_of_a_refusal(create, canned, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        create(canned, **fields)
