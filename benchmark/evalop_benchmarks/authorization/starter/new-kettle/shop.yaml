collections: [products, orders]
operations:
  search: {description: Search the catalogue., does: list, on: products}
  order:
    description: Buy one of a product with the saved card and address.
    does: create
    on: orders
    refers: {product: products}
    sets: {status: placed}
    parameters: {product: {description: The product's id.}}
  list_orders: {description: List your orders., does: list, on: orders}
