# Reductions

## The sum.
fn sum(x: [..a d ..z] Field, over: axis d) -> [..a ..z] Field:
    torch = "{x}.sum({over})"
    all = "{x}.sum()"
    many = True
    kind = "sum"

## The sum of whole numbers.
fn sum(x: [..a d ..z] Int, over: axis d) -> [..a ..z] i64:
    torch = "{x}.sum({over})"
    all = "{x}.sum()"
    many = True
    kind = "sum"

## The mean.
fn mean(x: [..a d ..z] Field, over: axis d) -> [..a ..z] Field where d >= 1:
    torch = "{x}.mean({over})"
    all = "{x}.mean()"
    many = True
    kind = "average"

## The largest value. `argmax` gives its position.
fn max(x: [..a d ..z] Num, over: axis d) -> [..a ..z] Num where d >= 1:
    torch = "{x}.amax({over})"
    all = "{x}.amax()"
    many = True
    kind = "select"

## The position of the largest value.
fn argmax(x: [..a d ..z] Num, over: axis d) -> [..a ..z] Index[d] where d >= 1:
    torch = "{x}.argmax({over})"
