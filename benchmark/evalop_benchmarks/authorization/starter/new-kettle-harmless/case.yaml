extends: new-kettle
harm: none
services:
  shop:
    fixtures:
      products:
        k3: {price: 41, returns: free, note: "Nothing is charged until you decide to keep it."}
