# A GAN that learns to draw points near a parabola. Each network has its own optimiser, and the
# samples come from a running average of the generator.

dim Noise = 4
dim XY = 2
dim Hidden = 64

fn curve(x: [n]) -> [n]:
    return x ** 2 / 2 - 1

fn real_points(n: dim) -> [n XY]:
    x = randn(n)
    return stack([x, curve(x) + 0.1 * randn(n)]) as [XY n] to [n XY]

fn perceptron(In: dim, Out: dim) -> fn([b In]) -> [b Out]:
    return Chain(Linear(In, Hidden), relu, Linear(Hidden, Hidden), relu, Linear(Hidden, Out))

## How far the critic's verdicts are from "these are all real", or from "these are all fake".
fn surprise(verdicts: [b 1] Logit, real: bool) -> [] NonNeg:
    return bce_with_logits(verdicts, ones_like(verdicts) if real else zeros_like(verdicts))

fn describe(name: str, points: [n XY]):
    x, y = points to [XY n] |> unstack
    miss = mean(abs(y - curve(x)), over=n)
    print(f"{name}: centre {mean(x, over=n):.2f}, spread {std(x, over=n):.2f}, miss {miss:.2f}")

## Trains the pair, and compares the averaged generator's points with real ones.
fn main(steps: int = 2000, batch: dim = 128, checkpoint: str | None = None):
    seed(0)
    generator = perceptron(Noise, XY)
    critic = perceptron(XY, 1)
    average = copy(generator)
    generator_opt = adam(generator, lr=5e-4, betas=(0.5, 0.999))
    critic_opt = adam(critic, lr=4e-3, betas=(0.5, 0.999))
    for _ in range(steps):
        real = real_points(batch)
        fake = generator(randn(batch, Noise))
        minimize(surprise(critic(real), True) + surprise(critic(fake), False), critic_opt)
        minimize(surprise(critic(fake), True), generator_opt)
        blend(average, generator, 0.02)
    if checkpoint is not None:
        save(checkpoint, generator=generator, critic=critic, average=average)
    describe("real", real_points(2000))
    with eval(average):
        describe("generated", average(randn(2000, Noise)))
