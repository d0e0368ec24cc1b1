import pytest

from tracegrade.credentials import mask_credentials
from tracegrade.report import text

SECRET = "Zq7MarkerSecret9Xw2Lp4Rt6Yv8Bn0Km"


@pytest.mark.parametrize(
    ("given", "masked"),
    [
        ("id AKIAIOSFODNN7EXAMPLE.", "id [masked]."),
        ("and wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY too", "and [masked] too"),
        (f"Authorization: Bearer {SECRET}", "Authorization: Bearer [masked]"),
        ("Authorization: Basic dXNlcjpwYXNz", "Authorization: Basic [masked]"),
        (rf"line\nsk-proj-{SECRET}", r"line\n[masked]"),
        (f"ghp_{SECRET}", "[masked]"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl", "[masked]"),
        ('{"password": "two \\" words", "n": 1}', '{"password": "[masked]", "n": 1}'),
        (r"{\"api_key\": \"abc\", \"n\": 1}", r"{\"api_key\": \"[masked]\", \"n\": 1}"),
        ("Tool(api_key='abc', n=1)", "Tool(api_key='[masked]', n=1)"),
        (f"AWS_SECRET_ACCESS_KEY={SECRET} next", "AWS_SECRET_ACCESS_KEY=[masked] next"),
        ("postgres://app:p@ss@db.example/x", "postgres://app:[masked]@db.example/x"),
        ("https://x.example/?X-Amz-Signature=0a1b2c3d&n=1", "https://x.example/?X-Amz-Signature=[masked]&n=1"),
        ("a -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- b", "a [masked] b"),
        ("-----BEGIN PRIVATE KEY-----\nMIIE, and cut here", "[masked]"),
    ],
)
def test_credentials_are_masked_and_their_surroundings_kept(given, masked):
    assert mask_credentials(given) == masked
    assert mask_credentials(masked) == masked


@pytest.mark.parametrize(
    "ordinary",
    [
        "risk-assessment-for-a-new-customer-0c6f8a52-6d3e-4c1b-9a55-2f0f3c7d9e11",
        "commit da39a3ee5e6b4b0d3255bfef95601890afd80709",
        '{"max_tokens": 4096, "next_token": null}',
        "the bearer presented a cheque",
        "hf_search_models_by_task_and_library_name",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "https://example.com:8443/a@b",
        "주문 번호를 알려 주세요",
    ],
)
def test_ordinary_text_is_not_masked(ordinary):
    assert mask_credentials(ordinary) == ordinary


def test_control_characters_are_spelt_out():
    assert text.terminal_safe("a\x1b[2J\u202eb\r\n\tc\r\x9b") == "a\\x1b[2J\\u202eb\n\tc\\r\\x9b"


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1"])
def test_formulas_are_quoted(cell):
    assert text.spreadsheet_safe(cell) == f"'{cell}"
    assert text.spreadsheet_safe(f"a{cell}") == f"a{cell}"
