# A GAN that learns to draw points on a ring. Each network has its own optimiser, and the samples
# come from a running average of the generator.

dim Noise = 8
dim XY = 2
dim Hidden = 64
const radius = 2.0

fn ring(n: dim) -> [n XY]:
    return radius * normalize(randn(n, XY), over=XY) + 0.05 * randn(n, XY)

model Perceptron(In: dim, Out: dim):
    layer stages = Chain(
        Linear(In, Hidden),
        leaky_relu(0.2),
        Linear(Hidden, Hidden),
        leaky_relu(0.2),
        Linear(Hidden, Out),
    )

    fn forward(x: [b In]) -> [b Out]:
        return stages(x)

## How far the critic's verdicts are from "these are all real", or from "these are all fake".
fn surprise(verdicts: [b 1] Logit, real: bool) -> [] NonNeg:
    return bce_with_logits(verdicts, ones_like(verdicts) if real else zeros_like(verdicts))

## Trains the pair, and describes the averaged generator's points.
fn main(steps: int = 2000, batch: dim = 128, checkpoint: str | None = None):
    seed(0)
    generator = Perceptron(Noise, XY)
    critic = Perceptron(XY, 1)
    average = copy(generator)
    generator_opt = adam(generator, lr=2e-3, betas=(0.5, 0.999))
    critic_opt = adam(critic, lr=4e-3, betas=(0.5, 0.999))
    for _ in range(steps):
        fake = generator(randn(batch, Noise))
        minimize(
            surprise(critic(ring(batch)), True) + surprise(critic(detach(fake)), False), critic_opt
        )
        minimize(surprise(critic(fake), True), generator_opt)
        blend(average, generator, 0.03)
    if checkpoint is not None:
        save(
            checkpoint,
            generator_opt,
            critic_opt,
            generator=generator,
            critic=critic,
            average=average,
        )

    with eval(average):
        points: [n XY] = average(randn(2000, Noise))
    distance = norm(points, over=XY)
    centre = mean(points, over=n)
    print(f"radius: {mean(distance, over=n):.2f} ± {std(distance, over=n):.2f}")
    print(f"centre: {centre[0]:.2f}, {centre[1]:.2f}")
