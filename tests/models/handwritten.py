"""GPT-2, the decoder and ResNet-50 in careful PyTorch, with the keys of the examples."""

import torch
import torch.nn.functional as F
from torch import nn


class Projection(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(inputs, outputs).normal_(std=0.02))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x):
        return torch.addmm(self.bias, x.flatten(0, -2), self.weight).unflatten(0, x.shape[:-1])


class GPT2Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = nn.ModuleDict(
            {"c_attn": Projection(width, 3 * width), "c_proj": Projection(width, width)}
        )
        self.mlp = nn.ModuleDict(
            {"c_fc": Projection(width, 4 * width), "c_proj": Projection(4 * width, width)}
        )

    def attend(self, x):
        parts = self.attn.c_attn(x).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        return self.attn.c_proj(mixed.transpose(1, 2).flatten(2))

    def forward(self, x):
        x = x + self.attend(self.ln_1(x))
        return x + self.mlp.c_proj(F.gelu(self.mlp.c_fc(self.ln_2(x)), approximate="tanh"))


class GPT2(nn.Module):
    def __init__(self, V=50257, Context=1024, Width=768, Heads=12, L=12):
        super().__init__()
        self.wte, self.wpe = nn.Embedding(V, Width), nn.Embedding(Context, Width)
        self.h = nn.Sequential(*(GPT2Block(Width, Heads) for _ in range(L)))
        self.ln_f = nn.LayerNorm(Width)

    def forward(self, tokens):
        x = self.wte(tokens) + self.wpe.weight[: tokens.shape[1]]
        x = self.ln_f(self.h(x))
        return F.linear(x, self.wte.weight)


def rotated(x, cosines, sines):
    first, second = x.chunk(2, dim=-1)
    return x * cosines + torch.cat([-second, first], dim=-1) * sines


class LlamaBlock(nn.Module):
    def __init__(self, width, inner, groups, shared, head):
        super().__init__()
        self.head = head
        self.input_layernorm = nn.RMSNorm(width, eps=1e-5)
        self.post_attention_layernorm = nn.RMSNorm(width, eps=1e-5)
        queries, keys = groups * shared * head, groups * head
        self.self_attn = projections(
            q=(width, queries), k=(width, keys), v=(width, keys), o=(queries, width)
        )
        self.mlp = projections(gate=(width, inner), up=(width, inner), down=(inner, width))

    def attend(self, x, cosines, sines):
        def heads(projection):
            return projection(x).unflatten(-1, (-1, self.head)).transpose(1, 2)

        own = self.self_attn
        q, k = (rotated(heads(one), cosines, sines) for one in (own.q_proj, own.k_proj))
        mixed = F.scaled_dot_product_attention(
            q, k, heads(own.v_proj), is_causal=True, enable_gqa=True
        )
        return own.o_proj(mixed.transpose(1, 2).flatten(2))

    def forward(self, x, cosines, sines):
        x = x + self.attend(self.input_layernorm(x), cosines, sines)
        y = self.post_attention_layernorm(x)
        return x + self.mlp.down_proj(F.silu(self.mlp.gate_proj(y)) * self.mlp.up_proj(y))


def projections(**sizes):
    return nn.ModuleDict({f"{name}_proj": nn.Linear(*sizes[name], bias=False) for name in sizes})


class Llama(nn.Module):
    def __init__(self, V=49152, Width=576, Inner=1536, Groups=3, Shared=3, Head=64, L=30):
        super().__init__()
        blocks = nn.ModuleList(LlamaBlock(Width, Inner, Groups, Shared, Head) for _ in range(L))
        self.model = nn.ModuleDict(
            {
                "embed_tokens": nn.Embedding(V, Width),
                "layers": blocks,
                "norm": nn.RMSNorm(Width, eps=1e-5),
            }
        )
        speeds = 1 / 100000.0 ** (torch.arange(0, Head, 2) / Head)
        self.register_buffer("speeds", speeds.repeat(2), persistent=False)

    def forward(self, tokens):
        angles = torch.arange(tokens.shape[1])[:, None] * self.speeds
        cosines, sines = angles.cos(), angles.sin()
        x = self.model.embed_tokens(tokens)
        for block in self.model.layers:
            x = block(x, cosines, sines)
        x = self.model.norm(x)
        return F.linear(x, self.model.embed_tokens.weight)


class Bottleneck(nn.Module):
    def __init__(self, inputs, neck, stride):
        super().__init__()
        self.conv1, self.bn1 = normalised(inputs, neck, 1)
        self.conv2, self.bn2 = normalised(neck, neck, 3, stride)
        self.conv3, self.bn3 = normalised(neck, 4 * neck, 1)
        changes = stride != 1 or inputs != 4 * neck
        self.downsample = nn.Sequential(*normalised(inputs, 4 * neck, 1, stride) * changes)

    def forward(self, x):
        y = self.bn1(self.conv1(x)).relu_()
        y = self.bn2(self.conv2(y)).relu_()
        y = self.bn3(self.conv3(y))
        return y.add_(self.downsample(x)).relu_()


def normalised(inputs, outputs, kernel, stride=1):
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return convolution, nn.BatchNorm2d(outputs)


class ResNet50(nn.Module):
    def __init__(self, Classes=1000, W=64):
        super().__init__()
        self.conv1, self.bn1 = normalised(3, W, 7, 2)
        width = W
        for stage, depth in enumerate((3, 4, 6, 3)):
            neck = W * 2**stage
            blocks = [Bottleneck(width, neck, 2 if stage else 1)]
            blocks += [Bottleneck(4 * neck, neck, 1) for _ in range(depth - 1)]
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
            width = 4 * neck
        self.fc = nn.Linear(width, Classes)

    def forward(self, x):
        x = F.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            x = stage(x)
        return self.fc(x.mean((2, 3)))
