# By the name's ending, since pre-commit takes `.ss` for Scheme.
- id: shapescript-check
  name: shapescript check
  description: Report the mistakes in ShapeScript files.
  entry: shapescript check
  language: python
  files: \.ss$
  # One process, so that an error in a file that several import is reported once.
  require_serial: true
- id: shapescript-fmt
  name: shapescript fmt
  description: Format ShapeScript files.
  entry: shapescript fmt
  language: python
  files: \.ss$
