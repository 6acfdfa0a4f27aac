"""`geoshield play`. Graders parse its standard output, so all else goes to standard error."""

import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

import geoshield
from geoshield import runner, wire
from geoshield.agents.loading import load_local_agent
from geoshield.engine import SPLITS, SUCCESS_SCORE, Agent, Engine, Result
from geoshield.local import LocalEnv
from geoshield.parsing import label, shown, whole_number
from geoshield.registry import DEFAULT_ENV, carrying_benchmark, engine_id_of, get_engine, short_name

if TYPE_CHECKING:
    from geoshield.client import RemoteEnv


@click.command()
@click.option(
    "--agent", "spec", default="rules", help="A built-in agent, llm, module:callable or exec:COMMAND."
)
@click.option("--env", help=f"The environment.  [default: {DEFAULT_ENV}, or the one at --url]")
@click.option("--task", help=f"Like 2 or {DEFAULT_ENV}/2.  [default: each in turn]")
@click.option("--seed", type=int, default=0)
@click.option("--split", type=click.Choice(SPLITS), default=SPLITS[0])
@click.option("--url", envvar="ENV_URL", show_envvar=True, help="A site to play against, not in process.")
def command(spec: str, env: str | None, task: str | None, seed: int, split: str, url: str | None) -> None:
    """Play an episode of each task, printing every step.

    The exit status is 0 when all were played to their end, whatever they scored.
    """
    named_env, _, number = (task or "").rpartition("/")
    if task and whole_number(number) is None:
        raise click.UsageError(f"unknown task {shown(task)}; tasks are named like 2 or {DEFAULT_ENV}/2")
    if env and named_env and engine_id_of(f"{label(env)}") != engine_id_of(f"{label(named_env)}"):
        raise click.UsageError(f"{task} is not a task of {env}")
    env = env or named_env or None
    with redirect_stdout(sys.stderr):
        agent = load_local_agent(spec)
    model = _one_word(getattr(agent, "model", spec))
    with geoshield.connect(url, env=env) if url else geoshield.make(env or DEFAULT_ENV) as session:
        info = session.info()
        with carrying_benchmark(info["id"], info):
            engine = get_engine(info["id"])
        for chosen in [engine.task(whole_number(number))] if task else engine.tasks:
            click.echo(f"[START] task={chosen.task_id} env={short_name(engine)} model={model}")
            _play(session, engine, agent, chosen.task_id, seed, split)


def _play(
    session: "LocalEnv | RemoteEnv", engine: Engine, agent: Agent, task_id: int, seed: int, split: str
) -> None:
    actions: list[Any] = []
    rewards: list[float] = []
    score, replay_url = 0.0, ""
    try:
        result = session.reset(task_id=task_id, seed=seed, split=split)
        replay_url = "" if isinstance(session, LocalEnv) else session.replay_url()
        episode_id = runner.local_episode_id(result.info["case_id"])
        while not result.done:
            with redirect_stdout(sys.stderr):
                request = runner.act_request(engine, task_id, episode_id, result.observation, actions)
                action = runner.ask(agent, request)
            result = session.step(action)
            actions.append(action)
            rewards.append(result.reward or 0.0)
            click.echo(_step_line(len(actions), action, result))
        score = result.info["score"]
    finally:
        success = json.dumps(score >= SUCCESS_SCORE)
        listed = ",".join(f"{reward:z.2f}" for reward in rewards)
        click.echo(f"[END] success={success} steps={len(rewards)} score={score:.2f} rewards={listed}")
        if replay_url:
            click.echo(f"Replay, for a day: {replay_url}", err=True)


def _step_line(number: int, action: Any, result: Result) -> str:
    written = json.dumps(wire.loads(wire.dumps(action)), separators=(",", ":"))
    error = " ".join(str(result.info.get("error") or "null").split())
    return (
        f"[STEP] step={number} action={_no_fields(written)} reward={result.reward:z.2f} "
        f"done={json.dumps(result.done)} error={_no_fields(error)}"
    )


def _no_fields(text: str) -> str:
    """Escape "=", so that an agent's text cannot pass for a field of the line. As JSON it reads the same."""
    return text.replace("=", r"\u003d")


def _one_word(text: str) -> str:
    return "_".join(text.split())
