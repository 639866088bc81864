name: raw
