fn scores(q: [b t 2*d], k: [b 2 s d]) -> [b 2 t s] Prob over s:
    heads = q to [b 2 t d]
    return softmax(heads @ transpose(k) / sqrt(d), over=s)
