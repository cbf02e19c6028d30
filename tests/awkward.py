"""Names that break careless exports, each file with its class."""

AWKWARD = {
    "=1+1.png": "=1+1",
    "<b>&.png": "<b>",
    "CON.png": "CON",
    "a/1.png": "a/b",
    "b/1.png": "a/b",
    "b/1.jpg": "a_b",
    "test/test_1.png": "../x",
    "50% #1 + 'it\".png": "NA",
    "cafe\u0301 猫.png": "007",
    " space.png": "'=quoted",
    "back\\slash.png": "猫, é",
    "long" * 60 + ".png": "猫" * 150,
}
