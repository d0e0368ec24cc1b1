"""Keys, tokens and passwords, recognised in text that is about to be shared."""

import re

MASK = "[masked]"

# Patterns are strings, so that `re` compiles each on first use and importing this module costs nothing.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u[0-9a-f]{4}))"
_PRIVATE_KEY = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{1,50}-----|\Z)"
_AWS_KEY_ID = r"A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16,}"
_BY_SHAPE = "|".join(
    [
        r"(?:ABSK|bedrock-api-key-|IQoJb3JpZ2lu|FwoGZXIvYXdz)[\w+/=]{20,}",  # Bedrock API keys, AWS session tokens
        r"sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}",  # OpenAI, Anthropic, Langfuse; Stripe
        r"(?:gh[pousr]|github_pat|hf|gsk|npm|lsv2_[a-z]{2})_(?=[a-z_]{0,99}[A-Z\d])\w{30,}",
        r"(?:glpat|xox[abeprs]|xapp|tvly|pplx|xai)-(?=[a-z-]{0,99}[A-Z\d])[\w-]{16,}",
        r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}",  # Google
        r"eyJ[\w-]{8,2000}+\.[\w-]{2,}+(?:\.[\w-]*+)*",  # JSON Web Tokens
        # An AWS secret key has no prefix: 40 characters of base64 in both cases, which no hex id or word is.
        r"(?<![/+])(?=[\w/+]{0,38}[a-z][A-Z\d])(?=[\w/+]{0,38}[A-Z]{2})[A-Za-z\d/+]{40}(?![\w/+=])",
    ]
)
_AFTER_A_SCHEME = (
    r"(?i)(bearer(?:\s|%20){1,4}(?=[a-z]{0,19}[\d_~+/=-]|[a-z]{1,19}\.\w|[a-z]{20})"
    r"|authorization\W{1,8}(?:bearer|basic|token|digest) )[\w.~+/=-]{6,}"
)
_IN_A_URL = r"(://[^\s/:@\"']{0,200}:)[^\s/\"']{1,200}(?=@)"
_AFTER_A_NAME = (
    r"(?i)((?:(?:api|access|secret|private|account|subscription)[ _-]?key|secret(?:_?string)?"
    r"|passw(?:or)?d|passphrase|token|credentials?|cookie|x-amz-signature|[?&](?:sig|key))"
    r"\\{0,7}[\"']?\s{0,4}(?:=>|[:=])\s{0,4}(?:SecretStr\()?)"
    r"(?:(\\{0,7}[\"'])(?:(?!\2)(?:\\.|[^\n]))++|(?!(?:null|none|true|false)\b|\[masked)[^\s\"',;&)}\]{\[\\]{4,})"
)


def mask_credentials(text: str) -> str:
    """Replace keys, tokens and passwords with a marker. Mask before cutting: half a key is no longer recognised."""
    text = re.sub(_PRIVATE_KEY, MASK, text)
    text = re.sub(f"{_WORD_START}(?:{_BY_SHAPE})", MASK, text, flags=re.ASCII)
    text = re.sub(_AWS_KEY_ID, MASK, text)
    text = re.sub(_AFTER_A_SCHEME, rf"\1{MASK}", text)
    text = re.sub(_IN_A_URL, rf"\1{MASK}", text)
    return re.sub(_AFTER_A_NAME, rf"\1\2{MASK}", text)
