"""Keep one comment on the pull request up to date. Failing to comment never changes the gate's result."""

import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

LONGEST_COMMENT = 65_536
PAGE = 100


def github(method: str, path: str, body: dict[str, str] | None = None) -> Any:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}{path}",
        data=json.dumps(body).encode() if body else None,
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN'].strip()}")
    with urlopen(request, timeout=30) as reply:
        return json.load(reply)


def is_ours(author: dict[str, str]) -> bool:
    """Anyone can paste the marker. A workflow's or an app's token writes as a bot, a personal one as its owner."""
    if author["type"] == "Bot":
        return True
    try:
        return bool(github("GET", "/user")["login"] == author["login"])
    except HTTPError:
        return False


def earlier_comment(comments: str, marker: str) -> int | None:
    for number in count(1):
        page = github("GET", f"{comments}?per_page={PAGE}&page={number}")
        for comment in page:
            if comment["body"].startswith(marker) and comment["user"] and is_ours(comment["user"]):
                return int(comment["id"])
        if len(page) < PAGE:
            break
    return None


def main() -> None:
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    comments = f"{issues}/{int(os.environ['PULL_REQUEST'])}/comments"
    marker = f"<!-- tracegrade:{quote(os.environ['INPUT_NAME'])} -->"
    job = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    summary, link = Path(os.environ["SUMMARY_FILE"]).read_text(encoding="utf-8"), f"\n\n[Full reports]({job})\n"
    body = {"body": f"{marker}\n{summary}"[: LONGEST_COMMENT - len(link)] + link}
    try:
        if earlier := earlier_comment(comments, marker):
            github("PATCH", f"{issues}/comments/{earlier}", body)
        else:
            github("POST", comments, body)
    except OSError as error:
        print(
            f"::warning::tracegrade could not comment ({error}). The job needs `pull-requests: write`, which pull "
            "requests from forks never have. The report is in the job summary."
        )


if __name__ == "__main__":
    main()
