"""transformers' MoE model types, found in the library itself, and their router modules."""

import copy
import functools
import importlib
import re
from pathlib import Path

import torch
import transformers
from transformers.models.auto.configuration_auto import (
    CONFIG_MAPPING,
    CONFIG_MAPPING_NAMES,
    model_type_to_module_name,
)

TOKENS = 19
MODELS = Path(transformers.__file__).parent / "models"
EXPERT_COUNT = re.compile(r"(num|n)_(\w+_)?experts$")
ROUTER_CLASS = re.compile(r"(Router|TopKGating|MoEV\d+Gate)$")
# Where the module that picks the experts is not its model's only one of such a name.
ROUTER_CLASSES = {
    "aria_text": "AriaTextMoELayer",
    "dbrx": "DbrxFFN",
    "deepseek_v4": "DeepseekV4TopKRouter",
    "jamba": "JambaSparseMoeBlock",
    "jetmoe": "JetMoeMoE",
    "qwen3_omni_moe_talker_text": "Qwen3OmniMoeTalkerTextTopKRouter",
    "qwen3_omni_moe_text": "Qwen3OmniMoeThinkerTextTopKRouter",
}


def counts_experts(config_class):
    """Whether it, or a part that is no model type of its own, has a number of experts."""
    parts = [
        part
        for part in getattr(config_class, "sub_configs", {}).values()
        if getattr(part, "model_type", None) == ""
    ]
    return any(
        EXPERT_COUNT.search(name)
        for holder in (config_class, *parts)
        for name in holder.__dataclass_fields__
    )


@functools.cache
def mentions(folder, word):
    return any(word in path.read_text() for path in (MODELS / folder).glob("configuration_*.py"))


def types_mentioning(word):
    return [
        model_type
        for model_type in CONFIG_MAPPING_NAMES
        if mentions(model_type_to_module_name(model_type), word)
    ]


@functools.cache
def moe_types():
    return [kind for kind in types_mentioning("expert") if counts_experts(CONFIG_MAPPING[kind])]


def moe_path(config):
    """The keys that lead to the first MoE config inside this one, or None."""
    if config.model_type in moe_types():
        return []
    for key in config.sub_configs:
        part = getattr(config, key, None)
        if part is not None and (rest := moe_path(part)) is not None:
            return [key, *rest]
    return None


@functools.cache
def wrapper_types():
    """Those whose default config nests an MoE model's."""
    folders = {model_type_to_module_name(kind) for kind in moe_types()}
    candidates = {
        kind for kind in CONFIG_MAPPING_NAMES if model_type_to_module_name(kind) in folders
    }
    for moe in moe_types():
        candidates.update(types_mentioning(f'"{moe}"'))
    return sorted(kind for kind in candidates if moe_path(CONFIG_MAPPING[kind]()))


def modeling_of(config):
    return importlib.import_module(type(config).__module__.replace("configuration_", "modeling_"))


def router_class(config):
    modeling = modeling_of(config)
    if config.model_type in ROUTER_CLASSES:
        return getattr(modeling, ROUTER_CLASSES[config.model_type])
    names = [name for name in vars(modeling) if ROUTER_CLASS.search(name)]
    assert len(names) == 1, f"name {config.model_type}'s router in ROUTER_CLASSES: {names}"
    return getattr(modeling, names[0])


def build(module_class, config):
    takes_layer = "layer_idx" in module_class.__init__.__code__.co_varnames
    return module_class(config, *[0] * takes_layer).eval()


def attributes_read(config):
    """The attributes of a config that its router reads, to build itself and to run."""
    names = set()

    class Recorder:
        def __getattr__(self, name):
            names.add(name)
            return copy.deepcopy(getattr(config, name))

    route(config.model_type, build(router_class(config), Recorder()))
    return sorted(names)


def randomize(module):
    """Fills a router's tensors. Returns those that a spec takes, by their names there."""
    inputs = {}
    for path, tensor in module.state_dict().items():
        name = path.split(".")[-1]
        if name in ("e_score_correction_bias", "balancing_biases"):
            inputs["bias"] = tensor.normal_(0, 0.05).flatten()
        elif name == "tid2eid":
            picks = torch.rand(len(tensor), module.num_experts).topk(module.top_k).indices
            inputs["table"] = tensor.copy_(picks).int()
        elif name in ("global_scale", "per_expert_scale"):
            inputs[name] = tensor.uniform_(0.5, 2)
        elif tensor.dim() == 2:
            tensor.normal_(0, 2 * tensor.shape[1] ** -0.5)
        else:
            tensor.uniform_(0.5, 2)
    return inputs


class LastProjection(torch.overrides.TorchFunctionMode):
    """Keeps the result of the last `linear`, which in every router is its logits."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if function is torch.nn.functional.linear:
            self.logits = result.reshape(TOKENS, -1).clone()
        return result


def picks_of(model_type, module, results):
    """Weights and ids, from whatever form this router returns them in."""
    match model_type:
        case "aria_text":
            return module.experts.route_tokens_to_experts(results)[::-1]
        case "dbrx":
            return module.route_tokens_to_experts(results)
        case "jamba":
            return module.route_tokens_to_experts(results, results)[::-1]
        case "jetmoe":
            order, _, weights, sizes, _ = results
            ids = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
            return (value[order.argsort()].view(TOKENS, -1) for value in (weights, ids))
        case "llama4_text":
            return results[0].topk(module.top_k)
        case "nllb-moe":
            return results[1].topk(2)
    (ids,) = (value for value in results if not value.is_floating_point())
    weights = next(value for value in results if value is not ids and value.shape == ids.shape)
    return weights, ids


def route(model_type, module):
    """Runs a router on random tokens. Returns a spec's inputs and the outputs to expect."""
    router = getattr(module, "router", module)
    inputs = randomize(router)
    projection = next(tensor for tensor in router.parameters() if tensor.dim() == 2)
    hidden = torch.randn(TOKENS, projection.shape[1])
    arguments = [hidden[None] if model_type in ("afmoe", "zaya") else hidden]
    takes = router.forward.__code__.co_varnames[: router.forward.__code__.co_argcount]
    if takes[-1].endswith("bias"):
        arguments.append(inputs.setdefault("bias", 0.05 * torch.randn(len(projection))))
    if "table" in inputs:
        tokens = torch.randint(len(inputs["table"]), [TOKENS]).int()
        arguments.append(inputs.setdefault("token", tokens))
    with LastProjection() as seen:
        results = router(*arguments)

    weights, ids = picks_of(model_type, module, results)
    shared = {"shared": results[3]} if model_type == "inkling_text" else {}
    return inputs | {"logits": seen.logits}, {"weights": weights, "ids": ids} | shared


def by_expert(outputs):
    """transformers leaves the order of the picks open."""
    ids, order = outputs["ids"].long().sort()
    return outputs | {"ids": ids, "weights": outputs["weights"].gather(1, order)}
