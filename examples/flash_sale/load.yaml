name: flash sale under load
sandbox: shop.py:sandbox
agent: shop
users: [5, 10, 20, 40, 80]
seconds: 3
ramp: 40
think: [0.05, 0.15]
data: wishes.csv
budget: {p95_seconds: 2, users: 40}

flow:
  - name: look
    say: stock ${item}
    expect: {kind: answer}
  - name: order
    say: buy ${item}
    expect: {kind: {one_of: [confirm, answer]}}
  - name: approve
    form: approve
    count: {sold: {effects: [{status: SUCCESS}]}}

totals: {sold: 21}
state: {stock: {kettle: 0, lamp: 0}}
