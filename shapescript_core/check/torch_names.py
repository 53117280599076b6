"""What PyTorch's names are here, or what to do without them."""

PREFIXES = ("torch", "F", "nn", "math", "np", "optim", "self")
PACKAGES = ("nn", "functional", "linalg", "fft", "optim", "special")

NO_DEVICE = "tensors are made on the device of the call; `devices` says which are allowed"
_MOVE = "move axes by name with `to`, as in `x to [b H t Dh]`; `as [b t H*Dh]` names the parts"
_SIZE = "an axis's name is its size: with `x: [b D]`, write `b`"
_TRAIN = "`minimize(loss, opt)` clears the gradients, computes them and steps"
_IMMUTABLE = "leave it out: tensors are immutable"
_REPEAT = "`to` repeats along a new axis, or in place of a `1`, as in `x to [n b D]`"
_NEW = "`zeros(b, D)` and the like are made at the precision and on the device of the call"
_LOSS = "losses are functions, as in `cross_entropy(logits, y, over=C)` or `mse(prediction, y)`"

ADVICE = {
    **dict.fromkeys(("view", "reshape", "permute", "movedim", "unflatten", "rearrange"), _MOVE),
    **dict.fromkeys(("view_as", "reshape_as", "swapaxes"), _MOVE),
    **dict.fromkeys(("unsqueeze", "squeeze"), "add or drop a `1` with `to`, as in `x to [b 1]`"),
    **dict.fromkeys(("expand", "expand_as", "broadcast_to"), _REPEAT),
    **dict.fromkeys(("repeat", "tile"), f"`tile(x, 2, over=t)` makes an axis longer; {_REPEAT}"),
    **dict.fromkeys(("index_add", "scatter_add"), "use `put(x, i, values, over=n, add=True)`"),
    **dict.fromkeys(("index_copy", "index_fill", "index_put"), "use `put(x, i, values, over=n)`"),
    **dict.fromkeys(("take_along_dim", "take"), "use `gather(x, i, over=n)`"),
    **dict.fromkeys(("new_zeros", "new_ones", "new_full", "new_empty", "new_tensor"), _NEW),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), "write `bias + a @ b`"),
    **dict.fromkeys(("neg", "negative"), "write `-x`"),
    **dict.fromkeys(("logical_not", "bitwise_not"), "write `~x`"),
    "clamp_min": "write `clamp(x, min=...)`",
    "clamp_max": "write `clamp(x, max=...)`",
    "masked_select": "index with the mask, as in `x[keep]`",
    **dict.fromkeys(("shape", "size", "numel", "ndim", "dim"), _SIZE),
    **dict.fromkeys(("cuda", "cpu", "device"), NO_DEVICE),
    **dict.fromkeys(("backward", "step", "zero_grad"), _TRAIN),
    **dict.fromkeys(("contiguous", "clone"), _IMMUTABLE),
    **dict.fromkeys(("to", "type", "dtype", "type_as"), "convert with `to`, as in `x to f32`"),
    "eval": "`with eval(net):` runs a block in evaluation mode",
    "train": "leave it out: a model is in training mode, except inside `with eval(net):`",
    "Tensor": "a tensor's type is its shape, as in `[b D]`; `tensor([1.0, 2.0])` makes one",
    **dict.fromkeys(("numpy", "tolist"), "return the tensor, and convert it in Python"),
    **dict.fromkeys(("grad", "requires_grad", "requires_grad_"), "use `grad(f, wrt=w)`"),
    **dict.fromkeys(
        ("state_dict", "load_state_dict"), "use `save(path, net)` or `load(path, net)`"
    ),
    **dict.fromkeys(("CrossEntropyLoss", "MSELoss", "NLLLoss", "L1Loss", "BCELoss"), _LOSS),
    "BCEWithLogitsLoss": _LOSS,
    "masked_fill": "use `mask(logits, keep)` or `where(keep, x, value)`; `True` means keep",
    "einsum": "use `@`, or `dot(a, b, over=d)`, which pairs the other axes by name",
    "parameters": "pass the model itself, as in `adam(net)`",
    "append": "lists are immutable: write `xs += [x]`",
    "pop": "lists are immutable: read `xs[-1]`, and go on with `xs = xs[:-1]`",
    "ModuleList": "a list of layers is a plain list: `layer blocks = [Block(D) for _ in range(L)]`",
    "Parameter": "declare it as a member: `param weight: [In Out] = randn(In, Out)`",
    "register_buffer": "declare it as a member: `state mean: [D] = zeros(D)`",
    "DataLoader": "use `batches(x, y, size=64, shuffle=True)`, or declare it with `extern fn`",
    "init": "give a `param` its first value where it is declared: `param w: [D] = zeros(D)`",
    "utils": "`minimize(loss, opt, clip=1.0)` clips gradients, and `batches` goes through data",
    "format": 'write an f-string, as in `f"{loss:.3f}"`',
    "Module": "declare a model with `model Name(In: dim):`",
}
# As methods of a tensor, these do something else than the built-in of their name.
OTHER_METHODS = {
    "unfold": "`windows(x, size, step, over=t)` cuts an axis into windows",
    "where": "write `where(keep, x, other)`",
    "put": "`put(x, i, values, over=n)` writes along one axis",
    "resize": _MOVE,
}
# These are common as names of variables, so alone they are no sign of PyTorch.
EVERYDAY = (
    "size",
    "dim",
    "step",
    "train",
    "shape",
    "t",
    "T",
    "type",
    "grad",
    "numpy",
    "data",
    "init",
    "utils",
)

# Layers without weights. Here each is a function, which a chain or a pipeline takes as it is.
STAGES = {
    "ReLU": "relu",
    "LeakyReLU": "leaky_relu",
    "ELU": "elu",
    "GELU": "gelu",
    "SiLU": "silu",
    "Tanh": "tanh",
    "Sigmoid": "sigmoid",
    "Softplus": "softplus",
    "Softmax": "softmax",
    "LogSoftmax": "log_softmax",
    "Flatten": "flatten",
    "MaxPool1d": "max_pool1d",
    "MaxPool2d": "max_pool2d",
    "AvgPool1d": "avg_pool1d",
    "AvgPool2d": "avg_pool2d",
    "AdaptiveAvgPool2d": "adaptive_avg_pool2d",
}
RENAMED = {
    **STAGES,
    **dict.fromkeys(("cat", "concatenate"), "concat"),
    **dict.fromkeys(("mm", "bmm"), "matmul"),
    **dict.fromkeys(("T", "mT", "t"), "transpose"),
    "Sequential": "Chain",
    "unbind": "unstack",
    "inverse": "inv",
    "pinverse": "pinv",
    "clip": "clamp",
    "amax": "max",
    "amin": "min",
    "data": "detach",
    "mse_loss": "mse",
    "l1_loss": "l1",
    "huber_loss": "huber",
    "smooth_l1_loss": "smooth_l1",
    "nll_loss": "nll",
    "vector_norm": "norm",
    "binary_cross_entropy": "bce",
    "binary_cross_entropy_with_logits": "bce_with_logits",
    "scaled_dot_product_attention": "attention",
    "multinomial": "sample",
    "manual_seed": "seed",
    "inference_mode": "no_grad",
    "scatter": "put",
    "Adam": "adam",
    "AdamW": "adamw",
    "SGD": "sgd",
    "RMSprop": "rmsprop",
}
# These take other arguments here, or give another result, so a rewrite is only a guess.
DIFFERENT = (
    *("save", "load", "multinomial", "scatter", "kl_div", "pad", "flatten"),
    *("diagonal", "diff", "nonzero", "rot90", "vander", "svd", "lstsq", "alpha_dropout"),
    *("fftn", "ifftn", "rfftn", "irfftn"),
)
# Along an axis, PyTorch's give values and positions. Here they give the values.
GIVE_POSITIONS = ("max", "min", "sort", "median", "mode", "cummax", "cummin")

DTYPES = {
    **dict.fromkeys(("float", "float32"), "f32"),
    **dict.fromkeys(("double", "float64"), "f64"),
    **dict.fromkeys(("half", "float16"), "f16"),
    **dict.fromkeys(("long", "int64"), "i64"),
    **dict.fromkeys(("int", "int32"), "i32"),
    **dict.fromkeys(("byte", "uint8"), "u8"),
    "bfloat16": "bf16",
}
OPERATORS = {
    **dict.fromkeys(("matmul", "mm", "bmm", "mv"), "@"),
    **dict.fromkeys(("logical_and", "bitwise_and"), "&"),
    **dict.fromkeys(("logical_or", "bitwise_or"), "|"),
    **dict.fromkeys(("logical_xor", "bitwise_xor"), "^"),
    "floor_divide": "//",
    "remainder": "%",
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "pow": "**",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}

KEEP_KEYWORDS = ("keepdim", "keepdims")
NEEDLESS_KEYWORDS = {
    **dict.fromkeys(
        KEEP_KEYWORDS, "leave it out: broadcasting finds axes by name, so `[b C] / [b]` works"
    ),
    "device": NO_DEVICE,
    "inplace": _IMMUTABLE,
    "training": "leave it out: it follows the mode of the model",
    "batch_first": "leave it out, and name the sequence axis at the call, with `over=`",
}
RENAMED_KEYWORDS = {
    "reduction": "reduce",
    "is_causal": "causal",
    "ignore_index": "ignore",
    "dropout_p": "dropout",
    "attn_mask": "keep",
    "batch_size": "size",
    "learning_rate": "lr",
}
TAKE_SIZES = ("zeros", "ones", "rand", "randn")
AXIS_KEYWORDS = ("dim", "dims", "axis")

# The axis that PyTorch takes if it is given none. None stands for all of them.
DEFAULT_AXES: dict[str, int | None] = {
    **dict.fromkeys(("sum", "mean", "prod", "max", "min", "var", "std", "norm", "any", "all")),
    **dict.fromkeys(("concat", "split", "chunk"), 0),
    **dict.fromkeys(("cross_entropy", "nll", "normalize", "cosine_similarity"), 1),
    **dict.fromkeys(("topk", "sort", "argsort"), -1),
    "attention": -2,
}
# Where PyTorch has `dim` among the arguments after the tensor, if not where `over` is here.
AXIS_PLACES = {
    **dict.fromkeys(("gather", "index_select", "narrow", "concat"), 0),
    **dict.fromkeys(("norm", "normalize", "fftn", "ifftn", "rfftn", "irfftn"), 1),
}
