# Linear algebra

const facts = ""

## The inverse of each matrix.
fn inv(a: [..s n n] Field) -> [..s n n] Field:
    torch = "kernels.precisely(torch.linalg.inv, {a})"
    facts = "mixes n"

## The pseudo-inverse of each matrix.
fn pinv(a: [..s m n] Field) -> [..s n m] Field:
    torch = "kernels.precisely(torch.linalg.pinv, {a})"
    facts = "mixes m n"

## The `x` for which `a @ x` is `b`.
fn solve(a: [..s n n] Field, b: [..s n k] Field) -> [..s n k] Field:
    torch = "kernels.precisely(torch.linalg.solve, {a}, {b})"
    facts = "mixes n"

## The same, for a vector.
fn solve(a: [..s n n] Field, b: [..s n] Field) -> [..s n] Field:
    torch = "kernels.precisely(torch.linalg.solve, {a}, {b}.unsqueeze(-1)).squeeze(-1)"
    facts = "mixes n"

## `solve`, for a triangular `a`.
fn solve_triangular(a: [..s n n] Field, b: [..s n k] Field, upper: bool) -> [..s n k] Field:
    torch = "kernels.precisely(torch.linalg.solve_triangular, {a}, {b}, upper={upper})"
    facts = "mixes n"

## The `x` that brings `a @ x` closest to `b`.
fn lstsq(a: [..s m n], b: [..s m k]) -> [..s n k] where m >= 1, n >= 1, k >= 1:
    torch = "kernels.precisely(torch.linalg.lstsq, {a}, {b})[0]"
    facts = "mixes n"

## The lower triangular `l` for which `l @ transpose(l)` is the positive definite `a`.
fn cholesky(a: [..s n n] Field, upper: bool = False) -> [..s n n] Field:
    torch = "kernels.precisely(torch.linalg.cholesky, {a}, upper={upper})"
    facts = "mixes n"

## `solve(a, b)`, from the `cholesky` factor of `a`.
fn cholesky_solve(b: [..s n k], factor: [..s n n], upper: bool = False) -> [..s n k]:
    torch = "kernels.precisely(torch.cholesky_solve, {b}, {factor}, upper={upper})"
    facts = "mixes n"

## The determinant.
fn det(a: [..s n n] Field) -> [..s] Field:
    torch = "kernels.precisely(torch.linalg.det, {a})"

## The logarithm of the determinant.
fn logdet(a: [..s n n]) -> [..s]:
    torch = "kernels.precisely(torch.logdet, {a})"

## The sign of the determinant, and the logarithm of its size.
fn slogdet(a: [..s n n]) -> ([..s], [..s]):
    torch = "kernels.precisely(torch.linalg.slogdet, {a})"

## The sum of the diagonal.
fn trace(a: [..s m n] Field) -> [..s] Field:
    torch = "{a}.diagonal(dim1=-2, dim2=-1).sum(-1)"
    kind = "fade"
    facts = "linear"

## The eigenvalues of a symmetric matrix, from the smallest, and its eigenvectors as columns.
fn eigh(a: [..s n n]) -> ([..s n], [..s n n]):
    torch = "kernels.precisely(torch.linalg.eigh, {a})"
    facts = "mixes n"

## The eigenvalues of a symmetric matrix, from the smallest.
fn eigvalsh(a: [..s n n]) -> [..s n]:
    torch = "kernels.precisely(torch.linalg.eigvalsh, {a})"
    facts = "mixes n"

## The eigenvalues of any square matrix, and its eigenvectors as columns.
fn eig(a: [..s n n] Field) -> ([..s n] complex, [..s n n] complex):
    torch = "tuple(kernels.anywhere(torch.linalg.eig, kernels.widened({a}, {dtype})))"
    facts = "mixes n"

## The eigenvalues of any square matrix.
fn eigvals(a: [..s n n] Field) -> [..s n] complex:
    torch = "kernels.anywhere(torch.linalg.eigvals, kernels.widened({a}, {dtype}))"
    facts = "mixes n"

## `(u, s, vh)`, for which `u @ diag_embed(s) @ vh` is `a`. As in PyTorch, `u` and `vh` are square
## unless `full_matrices` is false.
fn svd(
    a: [..s m n], full_matrices: flag = True
) -> (
    [..s m full_matrices*m+(1-full_matrices)*min(m, n)],
    [..s min(m, n)] NonNeg,
    [..s full_matrices*n+(1-full_matrices)*min(m, n) n],
):
    torch = "kernels.precisely(torch.linalg.svd, {a}, full_matrices={full_matrices})"
    facts = "mixes m n"

## The singular values, from the largest.
fn svdvals(a: [..s m n]) -> [..s min(m, n)] NonNeg:
    torch = "kernels.precisely(torch.linalg.svdvals, {a})"
    kind = "derived"

## `(q, r)`, with orthonormal columns and upper triangular, for which `q @ r` is `a`.
fn qr(a: [..s m n] Field) -> ([..s m min(m, n)] Field, [..s min(m, n) n] Field):
    torch = "kernels.precisely(torch.linalg.qr, {a})"
    facts = "mixes m n"

## The number of independent rows.
fn matrix_rank(a: [..s m n]) -> [..s] i64 NonNeg:
    torch = "kernels.precisely(torch.linalg.matrix_rank, {a})"
    kind = "derived"
    facts = "gradients none"

## The Frobenius norm, or with `"nuc"` the sum of the singular values.
fn matrix_norm(a: [..s m n], ord: str = "fro") -> [..s] NonNeg:
    torch = "kernels.precisely(torch.linalg.matrix_norm, {a}, ord={ord})"
    ord = ("fro", "nuc")
    kind = "derived"

## The largest singular value over the smallest.
fn cond(a: [..s m n]) -> [..s] Positive where m >= 1, n >= 1:
    torch = "kernels.precisely(torch.linalg.cond, {a})"
    kind = "derived"

## The matrix exponential.
fn matrix_exp(a: [..s n n] Field) -> [..s n n] Field:
    torch = "kernels.precisely(torch.linalg.matrix_exp, {a})"
    facts = "mixes n"

## The product of `power` copies of a matrix, or for a negative `power` of its inverse.
fn matrix_power(a: [..s n n] Field, power: int) -> [..s n n] Field:
    torch = "kernels.precisely(torch.linalg.matrix_power, {a}, {power})"
    facts = "mixes n"

## The powers of each element, from 0 up to `columns`.
fn vander(x: [..s n], columns: dim = n) -> [..s n columns] where columns >= 2:
    torch = "kernels.precisely(torch.linalg.vander, {x}, N={columns})"

## The covariance of each pair of rows, whose columns are observations.
fn cov(x: [d n], correction: dim = 1) -> [d d] where n > correction:
    torch = "kernels.cov({x}, correction={correction})"
    lowers = True
    facts = "mixes d"

## The correlation of each pair of rows, whose columns are observations.
fn corrcoef(x: [d n]) -> [d d] where n >= 2:
    torch = "kernels.corrcoef({x})"
    lowers = True
    facts = "mixes d"
