tag: "1"
hookTag: "1"
