- insert:
    - id: dsh-rewind-host
      name: dsh-rewind-host
