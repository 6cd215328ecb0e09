"""The paper's Tables 1 and 2: mean macro-F1 over five seeds.

Table 2's row names are lost in the copy that these come from, and follow the order of its text. Its 21.39
for SFT in distribution is read as 91.39.
"""

SPLITS = ("train", "id_90", "ood_70", "ood_50", "ood_30", "ood_10")
TABLES = {
    "yelp": {
        "SFT0": (86.24, 86.42, 71.58, 56.82, 42.04, 26.94),
        "SFT": (95.96, 92.89, 81.89, 71.20, 60.23, 49.24),
        "CTL": (98.69, 93.03, 84.16, 75.83, 67.06, 58.40),
        "CTLN": (97.80, 92.35, 81.91, 71.89, 61.46, 51.07),
        "CTLC": (98.62, 92.99, 84.07, 75.51, 66.62, 57.75),
        "CTLPhi": (92.42, 89.30, 71.83, 54.41, 36.91, 19.08),
    },
    "amazon": {
        "SFT0": (87.99, 87.90, 70.42, 52.80, 35.26, 17.83),
        "SFT": (96.56, 92.39, 81.61, 70.77, 59.97, 49.33),
        "CTL": (98.58, 92.37, 83.16, 74.25, 65.24, 56.40),
        "CTLN": (97.24, 91.82, 80.83, 69.76, 58.77, 48.00),
        "CTLC": (97.58, 92.24, 82.35, 72.62, 63.01, 53.40),
        "CTLPhi": (90.63, 89.83, 70.46, 51.06, 31.71, 12.40),
    },
    "source": {
        "SFT0": (87.74, 87.78, 69.57, 51.46, 33.42, 15.26),
        "SFT": (94.01, 91.39, 78.05, 64.75, 51.36, 37.78),
        "SWA": (99.99, 91.26, 80.34, 69.63, 58.59, 47.41),
        "WISE": (92.87, 91.34, 76.59, 61.77, 46.96, 31.83),
        "CTL": (97.46, 90.59, 80.32, 70.08, 59.68, 49.22),
        "CTLN": (91.36, 89.98, 71.31, 52.66, 33.96, 15.05),
        "CTLC": (95.60, 91.07, 78.93, 66.80, 54.62, 42.25),
        "CTLPhi": (90.92, 89.81, 70.49, 51.24, 32.03, 12.60),
    },
}
TASKS = tuple(TABLES)
ID, SHIFTED = "id_90", "ood_10"


def shifted(task: str, method: str) -> float:
    return TABLES[task][method][SPLITS.index(SHIFTED)]


def gain(task: str, method: str = "CTL", over: str = "SFT") -> float:
    return shifted(task, method) - shifted(task, over)
