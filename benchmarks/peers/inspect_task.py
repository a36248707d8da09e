from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import exact
from inspect_ai.solver import generate


@task
def plausibility(prompts):
    return Task(dataset=json_dataset(prompts), solver=generate(), scorer=exact())
