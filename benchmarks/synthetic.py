"""Large projects of made-up judgments: ten protocols in both orders, five systems, and a label on one pair in 25."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from benchmarks.measuring import RELEASE, Command, judgehouse, released, released_parser
from benchmarks.twins import Twins
from judgehouse.ingest.engines import identify
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import PARSER
from judgehouse.ingest.store.calls import Run
from judgehouse.ingest.store.database import connect
from judgehouse.ingest.store.experts import Assignment, assign, make_experts

PROTOCOLS = [f"p{number}" for number in range(10)]


def make_project(folder: Path, pairs: int, command: Command = judgehouse) -> None:
    """SQL writes the judgments and their calls into the raw store, as making ten million in earnest takes hours."""
    folder.mkdir()
    settings = f'[judges.j]\nmodel = "m"\nurls = ["http://127.0.0.1:9/v1"]\nprotocols = {PROTOCOLS}\n'
    for name in PROTOCOLS:
        (folder / f"{name}.j2").write_text(f"By rule {name}, which is better? Reply A or B.")
        settings += f'[protocols.{name}]\ntemplate = "{name}.j2"\n'
    (folder / "judgehouse.toml").write_text(settings)
    duckdb.execute(f"""
        copy (
            select range as id, 'Question ' || range as prompt, repeat('one ', 1 + range % 50) as response_a,
                repeat('other ', 1 + range % 37) as response_b, 's' || range % 5 as system_a,
                's' || (range + 1 + range // 5 % 4) % 5 as system_b,
                if(range % 25 = 0, if(hash(range::varchar) % 2 = 0, 'a', 'b'), null) as label
            from range({pairs})
        ) to '{folder}/items.parquet'
    """)
    command(folder, "add", folder / "items.parquet", "--benchmark", "b")
    project = ProjectDir.find(folder)
    with connect(project.store / "raw.duckdb") as db:
        db.execute(f"""
            create temp view made_up as
            select *, 1 / (1 + exp(-score)) as probability,
                'call-' || left(md5(concat(item_id, protocol, x_first)), 24) as call_id
            from (
                select *, if((hash(item_id) % 2 = 0) != flipped, 0.6, -0.6) - 4.001
                    + hash(concat(item_id, protocol, x_first)) % 1000000 / 125000 as score
                from (
                    select item_id, content_id, flipped, unnest({PROTOCOLS * 2}) as protocol,
                        unnest({[True] * len(PROTOCOLS) + [False] * len(PROTOCOLS)}) as x_first
                    from items
                )
            )
        """)
        model = identify(project.settings.judges["j"], folder)
        assign(db, project, [Assignment("b", "j", make_experts(project, "b", "j", model, PROTOCOLS))])
        db.execute("insert into models values (?, 'm', 'server', ?)", [model.model_id, json.dumps(asdict(model))])
        (run := Run("run", project.settings)).begin(db)
        _write_calls(db, model.model_id, run.run_id)
        # The store may be a release's, which lacks columns that `end` fills.
        db.execute("update runs set status = 'succeeded', finished_at = started_at where run_id = ?", [run.run_id])


def make_twins(folder: Path, pairs: int, release: str = RELEASE) -> Twins:
    """Each version finds the judgments as it would have written them, so that neither reads the replies again."""
    make_project(folder, pairs, partial(released, release=release))
    twins = Twins(folder)
    with connect(folder / "store" / "raw.duckdb") as db:
        db.execute("update readings set parser = ?", [released_parser(release)])
        if release == RELEASE:
            db.execute("update experts set definition = json_merge_patch(definition, json_object('asked', null))")
    return twins


def _write_calls(db: DuckDBPyConnection, model_id: str, run_id: str) -> None:
    db.execute(f"""
        create temp macro text_id(name) as 'text-' || left(md5(name), 24);
        insert into texts
        select text_id(item_id || unnest(['', 'true', 'false'])),
            unnest([prompt, response_a || response_b, response_b || response_a])
        from items;
        insert into texts select text_id(name), name from unnest({[*PROTOCOLS, "system"]}) as names(name);
        insert into calls by name
        select call_id, '{model_id}' as model_id,
            [
                {{role: 'system', text_ids: [text_id('system')]}},
                {{role: 'user', text_ids: [text_id(item_id), text_id(item_id || x_first), text_id(protocol)]}}
            ] as messages,
            ['A', 'B'] as labels, 1 as max_tokens, 0 as temperature, 0 as sample,
            if((score > 0) = x_first, 'A', 'B') as reply, 'stop' as finish_reason,
            json_object('A', ln(chance_a), 'B', ln(1 - chance_a)) as label_logprobs,
            json_array(json_array('A', ln(chance_a)), json_array('B', ln(1 - chance_a))) as top_logprobs,
            100 + hash(item_id) % 100 as prompt_tokens, 1 as completion_tokens,
            '{run_id}' as run_id, now() as answered_at
        from (select *, if(x_first, probability, 1 - probability) as chance_a from made_up);
        insert into readings by name
        select content_id, expert_id, x_first, 'AB' as letters, 0 as sample, [call_id] as call_ids,
            '{PARSER}' as parser, 'ok' as status, score, probability, 'probabilities' as read_from
        from made_up join assignments using (protocol)
    """)
