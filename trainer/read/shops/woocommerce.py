"""WooCommerce's product export, and the order exports of its plugins.

The values are those that its `class-wc-product-csv-exporter.php` writes. It translates headers,
and plugins translate statuses. German, French, Spanish, Italian and Dutch are known here.
"""

from trainer.read.shops.vocabulary import Vocabulary

_SKU = "artikelnummer ugs"

VOCABULARY = Vocabulary(
    interactions={
        "user_id": {1: "customeruserid", 2: "customeruser"},
        # One plugin leaves `customer_email` empty for guests, so this is a role of its own.
        "billing_email": {0: "billingemail emailbilling", 1: "emailrechnung"},
        "order_id": {1: "bestellnummer"},
        "item_id": {2: _SKU, 4: "itemproductid", 5: "variationid"},
        "price": {4: "itemcost"},
        "timestamp": {1: "bestelldatum"},
        "quantity": {1: "quantityrefund menge anzahl"},
    },
    items={
        "item_id": {2: _SKU},
        "parent": {1: "übergeordnetesprodukt superior genitore hoofd"},
        "title": {2: "nom nombre nome naam"},
        "image": {1: "images bilder imágenes immagini afbeeldingen"},
        "price": {
            1: """regularprice regulärerpreis tarifrégulier precionormal prezzodilistino
                reguliereprijs"""
        },
        "sale_price": {0: "angebotspreis tarifpromo preciorebajado prezzoinofferta actieprijs"},
        "sale_from": {0: "datesalepricestarts datumandemangebotspreisbeginnt"},
        "sale_until": {0: "datesalepriceends datumandemangebotspreisendet"},
        "stock": {1: "bestand lagerbestand inventario magazzino voorraad"},
        "in_stock": {0: "vorrätig enstock eninventario opvoorraad"},
        "published": {0: "veröffentlicht publié publicado pubblicato gepubliceerd"},
        "visibility": {
            0: """visibilityincatalog sichtbarkeitimkatalog visibilitédanslecatalogue
                visibilidadenelcatálogo visibilitànelcatalogo zichtbaarheidincatalogus"""
        },
        "backorders": {0: "backordersallowed lieferrückständeerlaubt"},
    },
    words={
        "sold": (
            "on hold|pending payment|abgeschlossen|fertiggestellt|in bearbeitung|wartend"
            "|in wartestellung|zahlung ausstehend|terminée?|en cours|en attente|completado"
            "|procesando|en espera|completato|in lavorazione|in sospeso|afgerond"
            "|in behandeling|in de wacht"
        ),
        "cancelled": (
            "storniert|abgebrochen|fehlgeschlagen|entwurf|annulée?|échouée?|cancelado|fallido"
            "|annullato|fallito|geannuleerd|mislukt"
        ),
        "refunded": "(zu)?(rück)?erstattet|remboursée?|reembolsado|rimborsato|terugbetaald",
        "backorder": "(on ?)?back ?order",
        "takes backorders": "notify",
        "not live": "-1|2",  # a draft, and one that waits for review. 0 is private.
        "as its parent": "parent",
        "product type": "(simple|variable|variation|grouped|external)(, (downloadable|virtual))*",
    },
)

# Without these, an export in another language would offer drafts and count variants as products.
NEEDED = ("published", "in_stock", "parent")
