"""The span parser and the biaffine parser, which score every cell of a chart with one network.

network.py    the scores of all cells, and of a few cells' labels
parser.py     what the two share: the CRF loss, decoding, the k best and the temperatures
span.py       cells as spans, on the chart `CKY`
biaffine.py   cells as arcs, on the chart `Eisner`
"""
