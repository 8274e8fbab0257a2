# pra with files of 5 to 15 Mbyte, so that users compete for their best frames.
extends: pra
downlink:
  users:
    file_mbyte: {uniform: [5, 15]}
