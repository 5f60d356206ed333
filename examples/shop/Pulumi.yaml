name: shop
runtime: python
description: A stack that Pulumi 3.125 deployed to a make-believe cloud. Its passphrase is correct-horse.
backend:
  url: file://state
